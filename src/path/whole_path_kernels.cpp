#include "path/whole_path_kernels.hpp"

#include "path/action_kernels.hpp"

#define PATHSUM_KERNEL_FILE "path/whole_path_kernels.cpp"
#include "lanes/kernel.hpp"

PATHSUM_BEGIN_LANES

/// Its square still fits a float.
constexpr double steepest_slope = 1e18;

PATHSUM_LANE_ROUTINE void drift_kernel(const whole_path::Drift& given) {
  const whole_path::Drift task = given;  // a local copy can't be aliased by the stores
  const auto [rows, slices] = task.shape;
  for (std::size_t m = 0; m < rows; ++m) {
    for (const std::size_t c : Columns<float>(task.columns)) {
      const Floats step = load(task.steps + c);
      const Floats end = task.colouring.width[m] * load(task.momenta[m] + c);
      Floats velocity = end;
      store(fma(step, velocity, load(task.from[m] + c)), task.to[m] + c);
      for (std::size_t k = 1; k <= slices; ++k) {
        const std::size_t entry = k * rows + m;
        const std::size_t at = k * task.columns + c;
        const Floats fresh = fma(task.colouring.from_end[entry], end,
                                 task.colouring.width[entry] * load(task.momenta[m] + at));
        velocity = fma(task.colouring.from_previous[entry], velocity, fresh);
        store(fma(step, velocity, load(task.from[m] + at)), task.to[m] + at);
      }
    }
  }
}

PATHSUM_LANE_FUNCTION Floats slope_at(const whole_path::Harmonic& harmonic, Floats before, Floats here,
                                      Floats after, Floats rest) {
  return fma(harmonic.spring, (here - before) + (here - after),
             fma(harmonic.stiffness, here, rest - harmonic.force));
}

PATHSUM_LANE_ROUTINE void kick_kernel(const whole_path::Kick& given) {
  const whole_path::Kick task = given;
  const auto [rows, slices] = task.shape;
  for (std::size_t m = 0; m < rows; ++m) {
    const whole_path::Harmonic harmonic = task.harmonic[m];
    for (const std::size_t c : Columns<float>(task.columns)) {
      const float* positions = task.positions[m] + c;
      const float* gradient = task.gradient[m] + c;
      float* momenta = task.momenta[m] + c;
      const Floats step = -task.share * load(task.steps + c);
      const Floats last_inside = load(positions + (slices - 1) * task.columns);
      Floats after = load(positions + slices * task.columns);
      Floats here = last_inside;
      Floats carried;
      Floats on_end = task.coupling * load(gradient + slices * task.columns);
      for (std::size_t k = slices - 1; k > 0; --k) {
        const std::size_t entry = k * rows + m;
        const std::size_t at = k * task.columns;
        const Floats before = load(positions + at - task.columns);
        const Floats slope =
            carried + slope_at(harmonic, before, here, after, task.coupling * load(gradient + at));
        store(fma(step, task.colouring.width[entry] * slope, load(momenta + at)), momenta + at);
        on_end = fma(task.colouring.from_end[entry], slope, on_end);
        carried = task.colouring.from_previous[entry] * slope;
        after = here;
        here = before;
      }
      const Floats slope =
          carried + on_end + slope_at(harmonic, last_inside, here, after, task.coupling * load(gradient));
      store(fma(step, task.colouring.width[m] * slope, load(momenta)), momenta);
    }
  }
}

PATHSUM_LANE_ROUTINE void link_sum_kernel(const whole_path::LinkSum& task) {
  for (std::size_t m = 0; m < task.shape.rows; ++m) {
    const whole_path::Quadratic coefficients = task.coefficients[m];
    for (const std::size_t c : Columns<double>(task.columns)) {
      const Doubles first = load_widened(task.positions[m] + c);
      Doubles last = first;
      Doubles stretches;
      Doubles squares;
      Doubles positions;
      for (std::size_t k = 1; k <= task.shape.slices; ++k) {
        const Doubles here = load_widened(task.positions[m] + k * task.columns + c);
        stretches = fma(here - last, here - last, stretches);
        squares = fma(here, here, squares);
        positions = positions + here;
        last = here;
      }
      add_to(task.out + c, coefficients.stretches * stretches +
                               coefficients.squares * fma(0.5 * (first - last), first + last, squares) +
                               coefficients.positions * fma(0.5, first - last, positions));
    }
  }
}

PATHSUM_LANE_ROUTINE void narrow_kernel(const whole_path::Narrowing& given) {
  const whole_path::Narrowing task = given;
  for (std::size_t i = 0; i < task.rows; ++i) {
    const Doubles length = task.length[i];
    for (const std::size_t c : Columns<double>(task.columns)) {
      const Doubles slope = length * load(task.gradient[i] + c);
      store_narrowed(select(slope == slope, max(min(slope, steepest_slope), -steepest_slope), 0.0),
                     task.out[i] + c);
    }
  }
}

PATHSUM_LANE_FUNCTION void add_excess_value(const whole_path::Excess& task, std::size_t k) {
  for (const std::size_t c : Columns<double>(task.columns)) {
    const std::size_t at = k * task.columns + c;
    Doubles doubled_reference;
    Doubles slope;
    for (std::size_t m = 0; m < task.shape.rows; ++m) {
      const Doubles position = load_widened(task.positions[m] + at);
      const Doubles pull = task.frequencies[m] * task.frequencies[m] * position;
      const Doubles excess = load_widened(task.gradient[m] + at) - pull;
      doubled_reference = fma(pull, position, doubled_reference);
      slope = fma(excess, excess, slope);
    }
    const Doubles value = load(task.values + at) - task.energy;
    const Doubles term =
        fma(task.weights[k], fma(-0.5, doubled_reference, value), task.gradient_weights[k] * slope);
    add_to(task.out + c, select(abs(term) < action::forbidden, term, action::forbidden));
  }
}

PATHSUM_LANE_ROUTINE void excess_kernel(const whole_path::Excess& given) {
  const whole_path::Excess task = given;
  for (std::size_t k = 0; task.out != nullptr && k < task.shape.slices; ++k) add_excess_value(task, k);
  for (std::size_t m = 0; m < task.shape.rows; ++m) {
    for (std::size_t k = 0; k < task.shape.slices; ++k) {
      const Floats weight = static_cast<float>(task.weights[k]);
      const Floats stiffness =
          static_cast<float>(-task.weights[k] * task.frequencies[m] * task.frequencies[m]);
      const float* positions = task.positions[m] + k * task.columns;
      float* gradient = task.gradient[m] + k * task.columns;
      for (const std::size_t c : Columns<float>(task.columns))
        store(fma(weight, load(gradient + c), stiffness * load(positions + c)), gradient + c);
    }
  }
}

PATHSUM_LANE_ROUTINE void soft_wall_kernel(const whole_path::SoftWall& given) {
  const whole_path::SoftWall task = given;
  const double rate = 2.0 / task.step;
  for (const std::size_t c : Columns<double>(task.columns)) {
    Doubles sum;
    for (std::size_t at = c; at < task.slices * task.columns; at += task.columns) {
      const Doubles a = (load_widened(task.offsets + at) - task.wall) * task.inward;
      const Doubles b = (load_widened(task.offsets + at + task.columns) - task.wall) * task.inward;
      const Doubles held_a = max(a, task.margin);
      const Doubles held_b = max(b, task.margin);
      constexpr double out_of_touch = 20.0;
      if (all(out_of_touch < rate * held_a * held_b) && all(task.margin < min(a, b))) continue;
      const Doubles touch = bounded_exp(-rate * held_a * held_b);
      const Doubles odds = rate * touch / (1.0 - touch);
      const Doubles push_a = select(a < held_a, 1.0 / task.margin, odds * held_b);
      const Doubles push_b = select(b < held_b, 1.0 / task.margin, odds * held_a);
      sum = sum + (held_a - a + held_b - b) * (1.0 / task.margin) - positive_log(1.0 - touch);
      store_narrowed(load_widened(task.gradient + at) - push_a * task.inward, task.gradient + at);
      store_narrowed(load_widened(task.gradient + at + task.columns) - push_b * task.inward,
                     task.gradient + at + task.columns);
    }
    if (task.out != nullptr) add_to(task.out + c, sum);
  }
}

PATHSUM_LANE_ROUTINE void accept_kernel(const whole_path::Acceptance& given) {
  const whole_path::Acceptance task = given;
  for (std::size_t r = 0; r < task.rows; ++r) {
    for (const std::size_t c : Columns<float>(task.columns)) {
      store(select(0.0F < load(task.is_accepted + c), load(task.from[r] + c), load(task.to[r] + c)),
            task.to[r] + c);
    }
  }
}

PATHSUM_END_LANES

PATHSUM_KERNEL(whole_path::drift, whole_path::Drift, drift_kernel);
PATHSUM_KERNEL(whole_path::kick, whole_path::Kick, kick_kernel);
PATHSUM_KERNEL(whole_path::add_link_sum, whole_path::LinkSum, link_sum_kernel);
PATHSUM_KERNEL(whole_path::narrow, whole_path::Narrowing, narrow_kernel);
PATHSUM_KERNEL(whole_path::add_excess, whole_path::Excess, excess_kernel);
PATHSUM_KERNEL(whole_path::add_soft_wall, whole_path::SoftWall, soft_wall_kernel);
PATHSUM_KERNEL(whole_path::accept, whole_path::Acceptance, accept_kernel);
