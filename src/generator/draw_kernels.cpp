#include "generator/draw_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "generator/draw_kernels.cpp"
#include <hwy/foreach_target.h>

#include "lanes/pack_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace pathsum::HWY_NAMESPACE {
namespace {

// The skew adds a multiple of bend(z) = sqrt(z^2 + 9) - its mean, whose slope stays within (-1, 1).
constexpr float bend_softness = 9.0F;
constexpr float mean_bend = 3.1556F;
constexpr float defence_width = 2.5F;
constexpr float half_log_two_pi = 0.9189385332F;

/// Linear near zero and bounded by `limit`, so that a steep wall can't throw a path away.
PATHSUM_LANE_FUNCTION Floats saturate(Floats x, float limit) {
  const Floats bounded = max(min(x, 1e6F), -1e6F);
  return bounded * inverse_sqrt(fma(bounded * bounded, 1.0F / (limit * limit), 1.0F));
}

/// Draws one coordinate, and returns the slope of the map from the normal noise to the result.
PATHSUM_LANE_FUNCTION Floats skew_one(const draw::SkewedStep& task, std::size_t i, std::size_t c,
                                      Floats& log_ratio) {
  const std::size_t at = i * task.columns + c;
  const float* skip = task.skip + i * draw::skip_parameters;
  const float gain = task.scales[i].gain;
  const float width_gain = gain * gain;
  const float skew_gain = width_gain * gain;
  Floats drift = load(task.outputs[0] + at) + skip[draw::skip_features];
  PATHSUM_UNROLL
  for (std::size_t f = 0; f < draw::skip_features; ++f)
    drift = fma(skip[f], load(task.features[f] + at), drift);
  const Floats widening =
      max(min((load(task.outputs[1] + at) + skip[draw::skip_features + 1]) * width_gain, 30.0F), -30.0F);
  const Floats width_norm = inverse_sqrt(fma(widening, widening, 1.0F));
  const Floats width = fma(fma(widening, widening, 1.0F), width_norm, widening);
  const Floats skewing = max(min(load(task.outputs[2] + at) * skew_gain, 30.0F), -30.0F);
  const Floats skew_norm = inverse_sqrt(fma(skewing, skewing, 1.0F));
  const Floats skew = skewing * skew_norm;

  const Floats z = load(task.noise[i] + c);
  const Floats bend_norm = inverse_sqrt(fma(z, z, bend_softness));
  const Floats bend = fma(fma(z, z, bend_softness), bend_norm, -mean_bend);
  const Floats shaped = fma(skew, bend, z);
  const Floats slope = fma(skew, z * bend_norm, 1.0F);
  const Floats result = fma(width, shaped, gain * drift);
  store(result, task.noise[i] + c);
  log_ratio = fma(0.5F * (z - result), z + result, log_ratio);
  if (task.skip_sink.data == nullptr) return width * slope;

  const Floats per_slope = 1.0F / slope;
  const Floats pressure =
      per_slope * fma(skew * per_slope, bend_softness * bend_norm * bend_norm * bend_norm, z);
  const Floats by_drift = gain * pressure / width;
  const Floats by_width = width_gain * width_norm * fma(pressure, shaped, -1.0F);
  store(by_drift, task.outputs[0] + at);
  store(by_width, task.outputs[1] + at);
  store(skew_gain * skew_norm * skew_norm * skew_norm * (pressure * bend - z * bend_norm * per_slope),
        task.outputs[2] + at);
  const GradientSink<float> sink = task.skip_sink.from(i * draw::skip_parameters);
  for (std::size_t f = 0; f < draw::skip_features; ++f)
    add_to(sink.from(f).data + c, by_drift * load(task.features[f] + at));
  add_to(sink.from(draw::skip_features).data + c, by_drift);
  add_to(sink.from(draw::skip_features + 1).data + c, by_width);
  return width * slope;
}

struct Mixture {
  PATHSUM_LANE_FUNCTION Mixture() {
  }  // NOLINT(modernize-use-equals-default): it needs the target's attributes

  Floats share[draw::max_components];
  Floats mean[draw::max_components];
  Floats width[draw::max_components];
};

PATHSUM_LANE_FUNCTION void read_mixture(const draw::MixtureStep& task, std::size_t c, Mixture& mixture) {
  const std::size_t count = task.components;
  Floats top = load(task.outputs[0] + c);
  for (std::size_t k = 1; k < count; ++k) top = max(top, load(task.outputs[k] + c));
  Floats total;
  for (std::size_t k = 0; k < count; ++k) {
    mixture.share[k] = bounded_exp(max(load(task.outputs[k] + c) - top, -30.0F));
    mixture.mean[k] = task.mean_gain * load(task.outputs[count + k] + c);
    mixture.width[k] =
        bounded_exp(max(min(task.width_gain * load(task.outputs[2 * count + k] + c), 10.0F), -10.0F));
    total = total + mixture.share[k];
  }
  const Floats normaliser = (1.0F - task.defence) / total;
  for (std::size_t k = 0; k < count; ++k) mixture.share[k] = mixture.share[k] * normaliser;
}

PATHSUM_LANE_FUNCTION Floats pick(const draw::MixtureStep& task, const Mixture& mixture, Floats uniform,
                                  Floats z) {
  Floats result = task.defence > 0.0F ? defence_width * z : fma(mixture.width[0], z, mixture.mean[0]);
  Floats passed = task.defence;
  for (std::size_t k = 0; k < task.components; ++k) {
    result = select(passed < uniform, fma(mixture.width[k], z, mixture.mean[k]), result);
    passed = passed + mixture.share[k];
  }
  return result;
}

}  // namespace

void blend_kernel(const draw::Blend& task) {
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

void features_kernel(const draw::Features& given) {
  const draw::Features task = given;  // a local copy can't be aliased by the stores
  for (std::size_t i = 0; i < task.rows; ++i) {
    const draw::Scales scales = task.scales[i];
    const Rows<float> out = task.out.from_column(i * task.columns);
    for (const std::size_t c : Columns<float>(task.columns)) {
      const Floats predicted = load(task.predicted[i] + c);
      const Floats end = (load(task.end[i] + c) + scales.end_position) * scales.per_position;
      store(saturate((predicted + scales.mean_position) * scales.per_position, 8.0F),
            out[draw::position] + c);
      store(saturate((predicted - load(task.here[i] + c)) * scales.per_advance, 8.0F),
            out[draw::advance] + c);
      store(saturate(load(task.gradient[i] + c) * scales.per_force, 5.0F), out[draw::force] + c);
      store(end * scales.nearness, out[draw::near_end] + c);
      store(end * scales.long_nearness, out[draw::far_end] + c);
      store(load(task.field_of_end[i] + c) * scales.long_nearness, out[draw::field_of_end] + c);
      store(Floats(scales.last_steps), out[draw::last_steps] + c);
      store(Floats(scales.nearness), out[draw::nearness] + c);
      store(Floats(scales.long_nearness), out[draw::long_nearness] + c);
      store(Floats(scales.context), out[draw::context] + c);
    }
  }
}

void skewed_step_kernel(const draw::SkewedStep& given) {
  const draw::SkewedStep task = given;
  constexpr std::size_t slopes_per_logarithm = 6;  // no product of so few leaves the range of a float
  for (const std::size_t c : Columns<float>(task.columns)) {
    Floats log_ratio = load(task.log_ratio + c);
    for (std::size_t first = 0; first < task.rows; first += slopes_per_logarithm) {
      Floats slopes = 1.0F;
      for (std::size_t i = first; i < first + slopes_per_logarithm && i < task.rows; ++i) {
        slopes = slopes * skew_one(task, i, c, log_ratio);
      }
      log_ratio = log_ratio + positive_log(slopes);
    }
    store(log_ratio, task.log_ratio + c);
  }
}

void mixture_step_kernel(const draw::MixtureStep& task) {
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
      distance[k] = (x - mixture.mean[k]) / mixture.width[k];
      least = min(least, 0.5F * distance[k] * distance[k]);
    }
    Floats learned;
    for (std::size_t k = 0; k < count; ++k) {
      part[k] = mixture.share[k] / mixture.width[k] *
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
      store(task.mean_gain * blame * distance[k] / mixture.width[k], task.outputs[count + k] + c);
      store(task.width_gain * blame * fma(distance[k], distance[k], -1.0F), task.outputs[2 * count + k] + c);
    }
  }
}

}  // namespace pathsum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pathsum {

HWY_EXPORT(blend_kernel);
HWY_EXPORT(features_kernel);
HWY_EXPORT(skewed_step_kernel);
HWY_EXPORT(mixture_step_kernel);

void draw::blend(const Blend& task) { HWY_DYNAMIC_DISPATCH(blend_kernel)(task); }
void draw::features(const Features& task) { HWY_DYNAMIC_DISPATCH(features_kernel)(task); }
void draw::skewed_step(const SkewedStep& task) { HWY_DYNAMIC_DISPATCH(skewed_step_kernel)(task); }
void draw::mixture_step(const MixtureStep& task) { HWY_DYNAMIC_DISPATCH(mixture_step_kernel)(task); }

}  // namespace pathsum
#endif
