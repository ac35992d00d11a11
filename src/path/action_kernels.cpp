#include "path/action_kernels.hpp"

#define PATHSUM_KERNEL_FILE "path/action_kernels.cpp"
#include "lanes/kernel.hpp"

PATHSUM_BEGIN_LANES

constexpr double steepest = 1e45;

PATHSUM_LANE_FUNCTION Doubles read(const action::Stretched& values, std::size_t i, std::size_t c) {
  const Doubles now = load_widened(values.now[i] + c);
  if (values.factor == 1.0) return now;
  const Doubles first = load_widened(values.first[i] + c);
  return fma(values.factor, now - first, first);
}

/// An undefined slope is the tip of a cone.
PATHSUM_LANE_FUNCTION Doubles tamed(Doubles slope) {
  return select(slope == slope, max(min(slope, steepest), -steepest), 0.0);
}

template <bool IsComplex>
PATHSUM_LANE_FUNCTION void weigh_pack(const action::Weighing& task, std::size_t c) {
  Doubles reference;
  Doubles tilt;
  Doubles slope[2];
  Doubles overlap[2];
  for (std::size_t i = 0; i < task.rows; ++i) {
    const Doubles offset = read(task.offset, i, c);
    const Doubles pull = read(task.pull, i, c);
    const Doubles gradient = tamed(task.length[i] * load(task.batch.gradient[0][i] + c));
    const Doubles excess = gradient - pull - task.mean_pull[i];
    reference = fma(fma(0.5, pull, task.mean_pull[i]), offset, reference);
    tilt = fma(task.tilt[i], offset, tilt);
    slope[0] = fma(excess, excess, slope[0]);
    overlap[0] = fma(excess, gradient, overlap[0]);
    if (task.excess_gradient) store_narrowed(max(min(excess, 1e30), -1e30), task.excess_gradient[i] + c);
    if constexpr (IsComplex) {
      const Doubles imaginary = tamed(task.length[i] * load(task.batch.gradient[1][i] + c));
      slope[0] = slope[0] - imaginary * imaginary;
      overlap[0] = overlap[0] - imaginary * imaginary;
      slope[1] = fma(2.0 * excess, imaginary, slope[1]);
      overlap[1] = fma(excess + gradient, imaginary, overlap[1]);
    }
  }
  const Doubles raw = load(task.batch.value[0] + c);
  const Doubles phase = IsComplex ? load(task.batch.value[1] + c) : Doubles();
  const Doubles probe = fma(0.0, phase, raw);
  const Condition<double> is_defined = probe == probe;
  const Doubles value = select(is_defined, max(min(raw, 1e120), -1e120), 1e120);
  if (task.undefined != nullptr) store(select(is_defined, load(task.undefined + c), 1.0), task.undefined + c);
  store(value - task.mean_energy - reference, task.terms[action::excess] + c);
  store(slope[0], task.terms[action::excess_slope] + c);
  store(value - task.least_energy, task.terms[action::potential] + c);
  store(overlap[0], task.terms[action::slope_overlap] + c);
  store(tilt, task.terms[action::tilt] + c);
  if constexpr (IsComplex) {
    const Rows<double> terms = task.terms.from_row(action::term_count);
    store(select(is_defined, phase, 0.0), terms[action::excess] + c);
    store(slope[1], terms[action::excess_slope] + c);
    store(select(is_defined, phase, 0.0), terms[action::potential] + c);
    store(overlap[1], terms[action::slope_overlap] + c);
  }
}

PATHSUM_LANE_FUNCTION Doubles shifted(const action::Walls::End& end, double step, std::size_t i,
                                      std::size_t c) {
  return fma(-step * step / 12.0, end.mean_pull[i] + load_widened(end.pull[i] + c),
             end.mean[i] + load_widened(end.offset[i] + c));
}

/// The method of images, for the distances of two slices from one wall.
PATHSUM_LANE_FUNCTION Doubles survival(Doubles a, Doubles b, double step) {
  return 1.0 - bounded_exp(max(a, 0.0) * max(b, 0.0) * (-2.0 / step));
}

PATHSUM_LANE_FUNCTION Doubles modulus_of(Doubles exponent) {
  return select(-600.0 < exponent, bounded_exp(exponent), 0.0);
}

PATHSUM_LANE_ROUTINE void place_kernel(const action::Placement& given) {
  const action::Placement task = given;  // a local copy can't be aliased by the stores
  for (std::size_t i = 0; i < task.rows; ++i) {
    const Doubles mean = task.mean[i];
    const Doubles length = task.length[i];
    const Doubles low = task.low[i];
    const Doubles high = task.high[i];
    for (const std::size_t c : Columns<double>(task.columns)) {
      store(length * min(max(mean + read(task.offset, i, c), low), high), task.x[i] + c);
    }
  }
}

PATHSUM_LANE_ROUTINE void weigh_kernel(const action::Weighing& given) {
  const action::Weighing task = given;
  for (const std::size_t c : Columns<double>(task.columns)) {
    if (task.batch.value[1] != nullptr) {
      weigh_pack<true>(task, c);
    } else {
      weigh_pack<false>(task, c);
    }
  }
}

PATHSUM_LANE_ROUTINE void links_kernel(const action::Links& task) {
  for (const std::size_t c : Columns<double>(task.columns)) {
    Doubles springs;
    Doubles traps;
    for (std::size_t m = 0; m < task.rows; ++m) {
      const Doubles move = load_widened(task.modes.now[m] + c) - load_widened(task.previous[m] + c);
      const Doubles mode = read(task.modes, m, c);
      springs = fma(task.spring[m] * move, move, springs);
      traps = fma(task.trap[m] * mode, mode, traps);
    }
    add_to(task.out + c, springs + traps);
  }
}

PATHSUM_LANE_ROUTINE void walls_kernel(const action::Walls& task) {
  for (const std::size_t c : Columns<double>(task.columns)) {
    Doubles chance = 1.0;
    for (std::size_t i = 0; i < task.rows; ++i) {
      const Doubles now = shifted(task.now, task.step, i, c);
      const Doubles before = shifted(task.previous, task.step, i, c);
      if (std::isfinite(task.low[i]))
        chance = chance * survival(now - task.low[i], before - task.low[i], task.step);
      if (std::isfinite(task.high[i]))
        chance = chance * survival(task.high[i] - now, task.high[i] - before, task.step);
    }
    add_to(task.out + c, select(1e-300 < chance, -positive_log(max(chance, 1e-300)), action::forbidden));
  }
}

PATHSUM_LANE_ROUTINE void exponentiate_kernel(const action::Exponentials& task) {
  for (const std::size_t c : Columns<double>(task.columns)) {
    const Doubles modulus = modulus_of(load(task.re + c));
    if (task.im == nullptr) {
      store(modulus, task.re + c);
      continue;
    }
    const Doubles phase = select(0.0 < modulus, load(task.im + c), 0.0);
    store(modulus * cos(phase), task.re + c);
    store(modulus * sin(phase), task.im + c);
  }
}

PATHSUM_LANE_ROUTINE void window_kernel(const action::WindowEnd& task) {
  constexpr double largest_change = 50.0;
  for (const std::size_t c : Columns<double>(task.columns)) {
    const Doubles modulus = modulus_of(min(largest_change, load(task.change[0] + c)));
    store(Doubles(), task.change[0] + c);
    if (task.change[1] == nullptr) {
      add_to(task.ratio[0] + c, task.share * (modulus - 1.0));
      continue;
    }
    const Doubles phase = select(0.0 < modulus, load(task.change[1] + c), 0.0);
    store(Doubles(), task.change[1] + c);
    add_to(task.ratio[0] + c, task.share * (modulus * cos(phase) - 1.0));
    add_to(task.ratio[1] + c, task.share * modulus * sin(phase));
  }
}

PATHSUM_LANE_ROUTINE void halving_kernel(const action::Halving& task) {
  constexpr double largest_change = 30.0;
  const double slope_weight = task.step * task.step * task.step / 24.0;
  for (const std::size_t c : Columns<double>(task.columns)) {
    const Doubles ends = load(task.ends[0][action::excess] + c) + load(task.ends[1][action::excess] + c);
    const Doubles slopes =
        load(task.ends[0][action::excess_slope] + c) + load(task.ends[1][action::excess_slope] + c);
    const Doubles odd = task.step * fma(-0.5, ends, load(task.middle[action::excess] + c)) +
                        slope_weight * fma(-0.5, slopes, load(task.middle[action::excess_slope] + c));
    const Doubles factor = modulus_of(min(largest_change, 3.0 * slope_weight * slopes - odd));
    const Doubles weight = task.is_first ? 1.0 : load(task.weights + c);
    add_to(task.out + c, task.links * weight * fma(factor, 1.0 + max(odd, -largest_change), -1.0));
    store(weight * factor, task.weights + c);
  }
}

PATHSUM_LANE_ROUTINE void totals_kernel(const action::Totals& task) {
  for (const std::size_t c : Columns<double>(task.columns)) {
    const Doubles gains = load(task.gains + c) + load_widened(task.log_ratio + c);
    const Doubles total = task.constant + gains - load(task.action + c) - load(task.walls + c);
    store(gains, task.gains + c);
    store_narrowed(Doubles(), task.log_ratio + c);
    store(select(-1e-10 * action::forbidden < total, total, -HUGE_VAL), task.total + c);
  }
}

PATHSUM_END_LANES

PATHSUM_KERNEL(action::place, action::Placement, place_kernel);
PATHSUM_KERNEL(action::weigh, action::Weighing, weigh_kernel);
PATHSUM_KERNEL(action::add_links, action::Links, links_kernel);
PATHSUM_KERNEL(action::add_walls, action::Walls, walls_kernel);
PATHSUM_KERNEL(action::exponentiate, action::Exponentials, exponentiate_kernel);
PATHSUM_KERNEL(action::end_window, action::WindowEnd, window_kernel);
PATHSUM_KERNEL(action::halve, action::Halving, halving_kernel);
PATHSUM_KERNEL(action::add_up, action::Totals, totals_kernel);
