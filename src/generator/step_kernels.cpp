#include "generator/step_kernels.hpp"

#define PATHSUM_KERNEL_FILE "generator/step_kernels.cpp"
#include "lanes/kernel.hpp"

PATHSUM_BEGIN_LANES

/// With a skew below 1, this keeps the map of the noise rising.
constexpr float strongest_tail = 0.7F;
/// Further out, a polynomial that was fitted to typical paths says nothing.
constexpr float polynomial_range = 3.5F;

PATHSUM_LANE_FUNCTION Floats clamped(Floats x, float limit) { return max(min(x, limit), -limit); }

/// Linear near zero and bounded by `limit`, so that a steep wall can't throw a path away.
PATHSUM_LANE_FUNCTION Floats soft_limit(Floats x, float limit) {
  const Floats bounded = clamped(x, 1e6F);
  return bounded * inverse_sqrt(fma(bounded * bounded, 1.0F / (limit * limit), 1.0F));
}

PATHSUM_LANE_FUNCTION void store_outputs(const draw::ShallowNetwork& network, const Floats* features,
                                         std::size_t i, std::size_t at) {
  const float* output_weights = network.parameters + network.units * (draw::feature_count + 1);
  Floats doubled[] = {0.0F, 0.0F, 0.0F, 0.0F};
  for (std::size_t unit = 0; unit < network.units; ++unit) {
    const float* weights = network.parameters + unit * draw::feature_count;
    Floats x = network.biases[i * network.units + unit];
    PATHSUM_UNROLL
    for (std::size_t f = 0; f < draw::last_steps; ++f) x = fma(weights[f], features[f], x);
    const Floats radicand = fma(x, x, 1.0F);
    const Floats doubled_ramp = fma(radicand, inverse_sqrt(radicand), x);
    PATHSUM_UNROLL
    for (std::size_t o = 0; o < draw::output_count; ++o)
      doubled[o] = fma(output_weights[o * network.units + unit], doubled_ramp, doubled[o]);
  }
  const float* output_biases = output_weights + draw::output_count * network.units;
  PATHSUM_UNROLL
  for (std::size_t o = 0; o < draw::output_count; ++o)
    store(fma(0.5F, doubled[o], output_biases[o]), network.outputs[o] + at);
}

PATHSUM_LANE_ROUTINE void features_kernel(const draw::Features& given) {
  const draw::Features task = given;  // a local copy can't be aliased by the stores
  for (std::size_t i = 0; i < task.rows; ++i) {
    const draw::Scales scales = task.scales[i];
    const Rows<float> out = task.out.from_column(i * task.columns);
    for (const std::size_t c : Columns<float>(task.columns)) {
      const Floats predicted = load(task.predicted[i] + c);
      const Floats end = (load(task.end[i] + c) + scales.end_position) * scales.per_position;
      const Floats features[] = {
          soft_limit((predicted + scales.mean_position) * scales.per_position, 8.0F),
          soft_limit((predicted - load(task.here[i] + c)) * scales.per_advance, 8.0F),
          soft_limit(load(task.gradient[i] + c) * scales.per_force, 5.0F),
          end * scales.nearness,
          end * scales.long_nearness,
          task.field_of_end ? load(task.field_of_end[i] + c) * scales.long_nearness : 0.0F};
      PATHSUM_UNROLL
      for (std::size_t f = 0; f < draw::far_end; ++f) store(features[f], out[f] + c);
      if (task.network.units > 0) store_outputs(task.network, features, i, i * task.columns + c);
      if (task.network.units > 0 || !task.field_of_end) continue;
      store(features[draw::far_end], out[draw::far_end] + c);
      store(features[draw::field_of_end], out[draw::field_of_end] + c);
      store(Floats(scales.last_steps), out[draw::last_steps] + c);
      store(Floats(scales.nearness), out[draw::nearness] + c);
      store(Floats(scales.long_nearness), out[draw::long_nearness] + c);
      store(Floats(scales.context), out[draw::context] + c);
    }
  }
}

/// Shows `visit` each term's output and value. To first order in a quartic V, the ideal drift is a cubic
/// in the position and the end, and each further output is the derivative of the one before.
template <class Visit>
PATHSUM_LANE_FUNCTION void visit_lone_terms(Rows<const float> features, Visit& visit) {
  const Floats position = load(features[draw::position]);
  const Floats force = load(features[draw::force]);
  const Floats near_end = load(features[draw::near_end]);
  const Floats x = 0.5F * clamped(position, polynomial_range);
  const Floats e = 0.5F * clamped(near_end, polynomial_range);
  const Floats xx = x * x;
  const Floats ee = e * e;
  visit(draw::drift, position);
  visit(draw::drift, load(features[draw::advance]));
  visit(draw::drift, force);
  visit(draw::drift, near_end);
  visit(draw::drift, 1.0F);
  visit(draw::widening, 1.0F);
  visit(draw::drift, xx);
  visit(draw::drift, xx * x);
  visit(draw::widening, x);
  visit(draw::widening, xx);
  visit(draw::skew, 1.0F);
  visit(draw::skew, x);
  visit(draw::tail, 1.0F);

  visit(draw::drift, x * e);
  visit(draw::drift, ee);
  visit(draw::drift, xx * e);
  visit(draw::drift, x * ee);
  visit(draw::drift, ee * e);
  visit(draw::widening, e);
  visit(draw::widening, x * e);
  visit(draw::widening, ee);
  visit(draw::widening, x * force);
  visit(draw::skew, e);
}

/// Sums over a coordinate's neighbours, each times its coupling; the last two over those already drawn.
struct Surroundings {
  Floats position;
  Floats force;
  Floats noise;
  Floats distortion;
};

/// Neighbours shift the point at which V acts, so each output gains the next one times that shift.
template <class Visit>
PATHSUM_LANE_FUNCTION void visit_coupled_terms(const Surroundings& near, const Floats* lone_outputs,
                                               Visit& visit) {
  visit(draw::drift, near.position);
  visit(draw::drift, near.force);
  visit(draw::drift, near.noise);
  visit(draw::drift, near.distortion);
  visit(draw::drift, lone_outputs[draw::widening] * near.position);
  visit(draw::drift, lone_outputs[draw::widening] * near.noise);
  visit(draw::widening, lone_outputs[draw::skew] * near.position);
  visit(draw::widening, lone_outputs[draw::skew] * near.noise);
  visit(draw::skew, lone_outputs[draw::tail] * near.noise);
}

PATHSUM_LANE_FUNCTION Surroundings surroundings_of(const draw::SkewedStep& task, std::size_t i,
                                                   std::size_t c) {
  Surroundings near{0.0F, 0.0F, 0.0F, 0.0F};
  for (std::size_t n = 0; n < task.neighbour_count; ++n) {
    const draw::Neighbour neighbour = task.neighbours[i * task.neighbour_count + n];
    const Floats coupling = neighbour.coupling;
    const std::size_t at = neighbour.row * task.columns + c;
    near.position = fma(coupling, load(task.features[draw::position] + at), near.position);
    near.force = fma(coupling, load(task.features[draw::force] + at), near.force);
    if (neighbour.row >= i) continue;
    near.noise = fma(coupling, load(task.noise[neighbour.row] + c), near.noise);
    near.distortion = fma(coupling, load(task.scratch[neighbour.row] + c), near.distortion);
  }
  near.noise = near.noise * task.scales[i].gain;
  return near;
}

struct TermSummer {
  const float* coefficient;
  Floats outputs[draw::output_count];

  PATHSUM_LANE_FUNCTION void operator()(draw::Output output, Floats value) {
    outputs[output] = fma(*coefficient++, value, outputs[output]);
  }
};

struct TermDifferentiator {
  const Floats* by_output;
  draw::Scales scales;
  Rows<float> own;
  Rows<float> shared;
  std::size_t term;

  PATHSUM_LANE_FUNCTION void operator()(draw::Output output, Floats value) {
    const Floats derivative = by_output[output] * value;
    if (term < draw::own_terms) add_to(own[term], derivative);
    add_to(shared[term], derivative);
    add_to(shared[draw::term_count + term], derivative * scales.last_steps);
    add_to(shared[2 * draw::term_count + term], derivative * scales.nearness);
    add_to(shared[3 * draw::term_count + term], derivative * scales.long_nearness);
    ++term;
  }
};

template <bool IsCoupled>
PATHSUM_LANE_FUNCTION void add_derivatives(const draw::SkewedStep& task, std::size_t i, std::size_t c,
                                           const Surroundings& near, const Floats* lone_outputs,
                                           const Floats* by_output) {
  Floats by_lone[] = {by_output[0], by_output[1], by_output[2], by_output[3]};
  if constexpr (IsCoupled) {
    const float* shift = task.coefficients + i * draw::term_count + draw::lone_terms + 4;
    by_lone[draw::widening] = fma(by_output[draw::drift], fma(shift[0], near.position, shift[1] * near.noise),
                                  by_lone[draw::widening]);
    by_lone[draw::skew] = fma(by_output[draw::widening], fma(shift[2], near.position, shift[3] * near.noise),
                              by_lone[draw::skew]);
    by_lone[draw::tail] = fma(by_output[draw::skew], shift[4] * near.noise, by_lone[draw::tail]);
  }
  const std::size_t at = i * task.columns + c;
  const std::size_t lanes = task.shared_sink.lanes;
  TermDifferentiator add{by_lone,
                         task.scales[i],
                         {task.own_sink.from(i * draw::own_terms).data + c, lanes},
                         {task.shared_sink.data + c, lanes},
                         0};
  visit_lone_terms(task.features.from_column(at), add);
  add.by_output = by_output;
  if constexpr (IsCoupled) visit_coupled_terms(near, lone_outputs, add);
  if (!task.outputs) return;
  PATHSUM_UNROLL
  for (std::size_t o = 0; o < draw::output_count; ++o) store(by_lone[o], task.outputs[o] + at);
}

/// The constants of z -> z + skew (sqrt(z^2 + reach^2) - its mean) + tail z reach / sqrt(z^2 + reach^2),
/// for one coordinate.
struct NoiseMap {
  float reach;
  float mean_bend;
  float tail_widening;  ///< What the tail term adds to the width, and which is taken off again.
  float gains[draw::output_count];
};

PATHSUM_LANE_FUNCTION NoiseMap noise_map(float reach, float gain) {
  const float inverse = 1.0F / reach;
  const float squared = gain * gain;
  return {reach,
          reach + inverse * (0.5F - 0.3F * inverse * inverse),
          1.0F - 1.2F * inverse * inverse,
          {gain, squared, squared * gain * reach * (1.0F / 3.0F), squared * squared}};
}

/// The z for which z + skew sqrt(z^2 + reach^2) is `bent`.
PATHSUM_LANE_FUNCTION Floats unbent(Floats bent, Floats skew, Floats skew_norm, float reach) {
  const Floats squeeze = skew_norm * skew_norm;  // 1 - skew^2
  const Floats root = sqrt(fma(bent, bent, reach * reach * squeeze));
  // Each form is free of cancellation on its own side.
  return select(0.0F < bent * skew, (bent - skew * reach) * (bent + skew * reach) / fma(skew, root, bent),
                (bent - skew * root) / squeeze);
}

/// The noise that the map takes to `shaped`, by Newton's steps within a bracket.
PATHSUM_RARE_ROUTINE Floats unshaped(Floats shaped, Floats skew, Floats skew_norm, Floats tail,
                                     const NoiseMap& map) {
  constexpr int most_steps = 24;
  const Floats bent = clamped(fma(skew, map.mean_bend, shaped), 1e6F);
  Floats low = unbent(fma(abs(tail), -map.reach, bent), skew, skew_norm, map.reach);
  Floats high = unbent(fma(abs(tail), map.reach, bent), skew, skew_norm, map.reach);
  Floats z = unbent(bent, skew, skew_norm, map.reach);
  for (int step = 0; step < most_steps; ++step) {
    const Floats radicand = fma(z, z, map.reach * map.reach);
    const Floats norm = inverse_sqrt(radicand);
    const Floats squash = map.reach * norm;
    const Floats miss = fma(tail * squash, z, fma(skew * radicand, norm, z)) - bent;
    low = select(miss < 0.0F, z, low);
    high = select(miss < 0.0F, high, z);
    const Floats move = miss / fma(tail, squash * squash * squash, fma(skew, z * norm, 1.0F));
    const Floats next = z - move;
    z = select(0.0F <= (next - low) * (high - next), next, 0.5F * (low + high));
    // Newton's error is the square of his last step.
    if (all(abs(move) <= 3e-4F * (1.0F + abs(z)))) return next;
  }
  return z;
}

/// Draws one coordinate, and returns the slope of the map from the normal noise to the result.
template <bool IsCoupled, bool IsTraining, bool IsGiven>
PATHSUM_LANE_FUNCTION Floats skew_one(const draw::SkewedStep& task, const NoiseMap& map, std::size_t i,
                                      std::size_t c) {
  const std::size_t at = i * task.columns + c;
  TermSummer sum{task.coefficients + i * draw::term_count, {0.0F, 0.0F, 0.0F, 0.0F}};
  if (task.outputs) {
    PATHSUM_UNROLL
    for (std::size_t o = 0; o < draw::output_count; ++o) sum.outputs[o] = load(task.outputs[o] + at);
  }
  visit_lone_terms(task.features.from_column(at), sum);
  const TermSummer lone = sum;
  const Surroundings near = IsCoupled ? surroundings_of(task, i, c) : Surroundings{0.0F, 0.0F, 0.0F, 0.0F};
  if constexpr (IsCoupled) visit_coupled_terms(near, lone.outputs, sum);

  const Floats tail = clamped(sum.outputs[draw::tail] * map.gains[draw::tail], strongest_tail);
  const Floats widening =
      clamped(fma(sum.outputs[draw::widening], map.gains[draw::widening], -map.tail_widening * tail), 30.0F);
  const Floats width_norm = inverse_sqrt(fma(widening, widening, 1.0F));
  const Floats width = fma(fma(widening, widening, 1.0F), width_norm, widening);
  const Floats skewing = clamped(sum.outputs[draw::skew] * map.gains[draw::skew], 30.0F);
  const Floats skew_norm = inverse_sqrt(fma(skewing, skewing, 1.0F));
  const Floats skew = skewing * skew_norm;

  const Floats shift = map.gains[draw::drift] * sum.outputs[draw::drift];
  const Floats given = load(task.noise[i] + c);
  const Floats z = IsGiven ? unshaped((given - shift) / width, skew, skew_norm, tail, map) : given;
  const Floats radicand = fma(z, z, map.reach * map.reach);
  const Floats bend_norm = inverse_sqrt(radicand);
  const Floats bend = fma(radicand, bend_norm, -map.mean_bend);
  const Floats squash = map.reach * bend_norm;
  const Floats squash_slope = squash * squash * squash;
  const Floats shaped = fma(tail * squash, z, fma(skew, bend, z));
  const Floats slope = fma(tail, squash_slope, fma(skew, z * bend_norm, 1.0F));
  const Floats result = IsGiven ? given : fma(width, shaped, shift);
  store(result, task.noise[i] + c);
  add_to(task.log_ratio + c, 0.5F * (z - result) * (z + result));
  if constexpr (IsCoupled) {
    // The force behind this distortion of the noise is each part times its order.
    const Floats distortion = fma(2.0F * width, shaped, fma(skew, bend, -2.0F * z));
    store(distortion * (1.0F / map.gains[draw::drift]), task.scratch[i] + c);
  }
  if constexpr (IsTraining) {
    const Floats per_slope = 1.0F / slope;
    const Floats curvature = (skew - 3.0F * tail * z * squash * bend_norm) * squash * squash * bend_norm;
    const Floats pressure = per_slope * fma(per_slope, curvature, z);
    const Floats by_widening = width_norm * fma(pressure, shaped, -1.0F);
    const Floats by_tail = pressure * squash * z - squash_slope * per_slope - map.tail_widening * by_widening;
    const Floats by_output[] = {map.gains[draw::drift] * pressure / width,
                                map.gains[draw::widening] * by_widening,
                                map.gains[draw::skew] * skew_norm * skew_norm * skew_norm *
                                    (pressure * bend - z * bend_norm * per_slope),
                                select(abs(tail) < strongest_tail, map.gains[draw::tail] * by_tail, 0.0F)};
    add_derivatives<IsCoupled>(task, i, c, near, lone.outputs, by_output);
  }
  return width * slope;
}

template <bool IsCoupled, bool IsTraining, bool IsGiven>
PATHSUM_LANE_ROUTINE void skew_all(const draw::SkewedStep& given) {
  const draw::SkewedStep task = given;
  constexpr std::size_t slopes_per_logarithm = 6;  // no product of so few leaves the range of a float
  float* slopes = task.scratch[task.rows];
  for (std::size_t i = 0; i < task.rows; ++i) {
    const NoiseMap map = noise_map(task.reach, task.scales[i].gain);
    const bool is_first = i % slopes_per_logarithm == 0;
    const bool is_last = (i + 1) % slopes_per_logarithm == 0 || i + 1 == task.rows;
    for (const std::size_t c : Columns<float>(task.columns)) {
      const Floats slope = skew_one<IsCoupled, IsTraining, IsGiven>(task, map, i, c);
      const Floats product = is_first ? slope : slope * load(slopes + c);
      if (is_last) {
        add_to(task.log_ratio + c, positive_log(product));
      } else {
        store(product, slopes + c);
      }
    }
  }
}

template <bool IsCoupled>
PATHSUM_LANE_ROUTINE void skew_as_asked(const draw::SkewedStep& task) {
  const bool is_training = task.shared_sink.data != nullptr;
  if (task.is_given)
    return is_training ? skew_all<IsCoupled, true, true>(task) : skew_all<IsCoupled, false, true>(task);
  return is_training ? skew_all<IsCoupled, true, false>(task) : skew_all<IsCoupled, false, false>(task);
}

PATHSUM_LANE_ROUTINE void skewed_step_kernel(const draw::SkewedStep& task) {
  return task.rows > 1 ? skew_as_asked<true>(task) : skew_as_asked<false>(task);
}

PATHSUM_END_LANES

PATHSUM_KERNEL(draw::features, draw::Features, features_kernel);
PATHSUM_KERNEL(draw::skewed_step, draw::SkewedStep, skewed_step_kernel);
