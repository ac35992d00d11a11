#include "generator/draw_kernels.hpp"

#define PATHSUM_KERNEL_FILE "generator/draw_kernels.cpp"
#include "lanes/kernel.hpp"

PATHSUM_BEGIN_LANES

constexpr float defence_width = 2.5F;
constexpr float half_log_two_pi = 0.9189385332F;

struct Mixture {
  PATHSUM_LANE_FUNCTION Mixture() {
  }  // NOLINT(modernize-use-equals-default): it needs the target's attributes

  Floats share[draw::max_components];
  Floats mean[draw::max_components];
  Floats per_width[draw::max_components];
};

PATHSUM_LANE_FUNCTION void read_mixture(const draw::MixtureStep& task, std::size_t c, Mixture& mixture) {
  const std::size_t count = task.components;
  Floats top = load(task.outputs[0] + c);
  for (std::size_t k = 1; k < count; ++k) top = max(top, load(task.outputs[k] + c));
  Floats total;
  for (std::size_t k = 0; k < count; ++k) {
    mixture.share[k] = bounded_exp(max(load(task.outputs[k] + c) - top, -30.0F));
    mixture.mean[k] = task.mean_gain * load(task.outputs[count + k] + c);
    mixture.per_width[k] =
        bounded_exp(max(min(-task.width_gain * load(task.outputs[2 * count + k] + c), 10.0F), -10.0F));
    total = total + mixture.share[k];
  }
  const Floats normaliser = (1.0F - task.defence) / total;
  for (std::size_t k = 0; k < count; ++k) mixture.share[k] = mixture.share[k] * normaliser;
}

PATHSUM_LANE_FUNCTION Floats pick(const draw::MixtureStep& task, const Mixture& mixture, Floats uniform,
                                  Floats z) {
  Floats mean = task.defence > 0.0F ? 0.0F : mixture.mean[0];
  Floats per_width = task.defence > 0.0F ? 1.0F / defence_width : mixture.per_width[0];
  Floats passed = task.defence;
  for (std::size_t k = 0; k < task.components; ++k) {
    mean = select(passed < uniform, mixture.mean[k], mean);
    per_width = select(passed < uniform, mixture.per_width[k], per_width);
    passed = passed + mixture.share[k];
  }
  return mean + z / per_width;
}

PATHSUM_LANE_ROUTINE void blend_kernel(const draw::Blend& task) {
  for (std::size_t i = 0; i < task.rows; ++i) {
    const Floats first = task.first != nullptr ? task.first[i] : 1.0F;
    const Floats second = task.second[i];
    const float* a = task.a[i];
    const float* b = task.b[i];
    float* out = task.out[i];
    for (const std::size_t c : Columns<float>(task.columns))
      store(fma(first, load(a + c), second * load(b + c)), out + c);
  }
}

PATHSUM_LANE_ROUTINE void combine_kernel(const draw::Combination& given) {
  const draw::Combination task = given;  // a local copy can't be aliased by the stores
  for (std::size_t i = 0; i < task.rows; ++i) {
    const draw::Neighbour* neighbours = task.neighbours + i * task.neighbour_count;
    for (const std::size_t c : Columns<float>(task.columns)) {
      Floats sum;
      for (std::size_t n = 0; n < task.neighbour_count; ++n)
        sum = fma(neighbours[n].coupling, load(task.in[neighbours[n].row] + c), sum);
      store(sum, task.out[i] + c);
    }
  }
}

PATHSUM_LANE_ROUTINE void clues_kernel(const draw::Clues& task) {
  for (const std::size_t c : Columns<float>(task.columns)) {
    Floats field = load(task.out[draw::field] + c);
    Floats bent;
    Floats even;
    for (std::size_t p = 0; p < task.known; ++p) {
      const Floats x = load(task.local[task.parents[p]] + c);
      const Floats radicand = fma(0.5F * x, x, 1.0F);
      const Floats norm = inverse_sqrt(radicand);
      field = fma(task.learned[p], x, field);
      // Both have a size near 1 and little in common with x or a constant.
      bent = fma(task.couplings[p], x * fma(6.0F, norm, -4.2F), bent);
      even = fma(abs(Floats(task.couplings[p])), fma(3.0F * radicand, norm, -3.6F), even);
      store(x, task.out[draw::clue_count + p] + c);
    }
    store(field, task.out[draw::field] + c);
    store(bent, task.out[draw::bent_field] + c);
    store(even, task.out[draw::even_field] + c);
  }
}

PATHSUM_LANE_ROUTINE void mixture_step_kernel(const draw::MixtureStep& task) {
  const std::size_t count = task.components;
  Mixture mixture;
  Floats distance[draw::max_components];
  Floats part[draw::max_components];
  for (const std::size_t c : Columns<float>(task.columns)) {
    read_mixture(task, c, mixture);
    Floats x = load(task.noise + c);
    if (task.uniform != nullptr) x = pick(task, mixture, load(task.uniform + c), x);
    store(x, task.noise + c);

    const Floats wide = x * x * (0.5F / (defence_width * defence_width));
    Floats least = task.defence > 0.0F ? wide : 1e30F;
    for (std::size_t k = 0; k < count; ++k) {
      distance[k] = (x - mixture.mean[k]) * mixture.per_width[k];
      least = min(least, 0.5F * distance[k] * distance[k]);
    }
    Floats learned;
    for (std::size_t k = 0; k < count; ++k) {
      part[k] = mixture.share[k] * mixture.per_width[k] *
                bounded_exp(max(least - 0.5F * distance[k] * distance[k], -45.0F));
      learned = learned + part[k];
    }
    const Floats density =
        fma(task.defence / defence_width, bounded_exp(max(min(least - wide, 0.0F), -45.0F)), learned);
    add_to(task.log_ratio + c,
           least - positive_log(density) + (task.against_normal ? -0.5F * x * x : half_log_two_pi));

    for (std::size_t k = 0; task.wants_derivatives && k < count; ++k) {
      const Floats blame = part[k] / density;
      store(blame - mixture.share[k] * (1.0F / (1.0F - task.defence)) * learned / density,
            task.outputs[k] + c);
      store(task.mean_gain * blame * distance[k] * mixture.per_width[k], task.outputs[count + k] + c);
      store(task.width_gain * blame * fma(distance[k], distance[k], -1.0F), task.outputs[2 * count + k] + c);
    }
  }
}

PATHSUM_LANE_ROUTINE void ramp_kernel(const draw::Ramp& task) {
  for (const std::size_t c : Columns<float>(task.columns)) {
    const Floats column = top_bits(column_numbers(c) + column_numbers(c));
    store(fma(task.factor, fma(task.slope, column, load(task.values + c)), task.constant), task.values + c);
  }
}

PATHSUM_END_LANES

PATHSUM_KERNEL(draw::blend, draw::Blend, blend_kernel);
PATHSUM_KERNEL(draw::add_ramp, draw::Ramp, ramp_kernel);
PATHSUM_KERNEL(draw::combine, draw::Combination, combine_kernel);
PATHSUM_KERNEL(draw::clues, draw::Clues, clues_kernel);
PATHSUM_KERNEL(draw::mixture_step, draw::MixtureStep, mixture_step_kernel);
