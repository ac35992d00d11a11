#include "measure/measurement.hpp"

#include <algorithm>

#include "stats/estimates.hpp"

namespace pathsum {
namespace {

/// Without the library's checks for infinities, which cost more than the product.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

}  // namespace

void TileSums::add(const TileSums& other) {
  basic.add(other.basic);
  if (other.halvings.paths > 0.0) halvings.add(other.halvings);
  if (other.details.paths > 0.0) details.add(other.details);
  log_weights += other.log_weights;
  log_weight_squares += other.log_weight_squares;
  undefined_paths += other.undefined_paths;
}

Measurement::Measurement(const Study& study, Question question, Frame frame)
    : study_(study),
      question_(std::move(question)),
      frame_(std::move(frame)),
      cells_(study.system.dimensions() <= 8 ? 128 : 48),
      cell_width_((frame_.high - frame_.low) / static_cast<double>(cells_)) {}

TileSums Measurement::measure(const Sampler& sampler, const Eigen::ArrayXd& log_weights,
                              const TileOrder& order) const {
  const Index width = log_weights.size();
  const bool is_complex = study_.system.traits().is_complex;
  const auto row = [&](std::size_t entry) {
    return Eigen::Map<const Eigen::ArrayXd>(sampler.ledger().entries()[entry], width);
  };
  const double top = log_weights.maxCoeff();
  Eigen::ArrayXd real = log_weights - (top > -HUGE_VAL ? top : 0.0);
  Eigen::ArrayXd imaginary = Eigen::ArrayXd::Zero(width);
  if (is_complex) imaginary = -row(Ledger::entry_count + Ledger::action);
  action::exponentiate({real.data(), is_complex ? imaginary.data() : nullptr, sampler.setup().width});

  const auto weighted_sum = [&](std::size_t entry) {
    const Complex of_real((real * row(entry)).sum(), (imaginary * row(entry)).sum());
    if (!is_complex) return of_real;
    return of_real + Complex(-(imaginary * row(Ledger::entry_count + entry)).sum(),
                             (real * row(Ledger::entry_count + entry)).sum());
  };
  const Eigen::ArrayXd squares = real.square() + imaginary.square();
  const Complex total(real.sum(), imaginary.sum());
  const auto from_origin = log_weights + question_.boundary.beta * frame_.energy_origin;
  TileSums tile{
      .basic = {.log_scale = top,
                .paths = static_cast<double>(width),
                .sums = ComplexVector{{total, weighted_sum(Ledger::half_ratio),
                                       weighted_sum(Ledger::quarter_ratio)}},
                .moduli = is_complex ? squares.sqrt().sum() : total.real(),
                .squares = squares.sum(),
                .fourths = squares.square().sum()},
      .log_weights = from_origin.sum(),
      .log_weight_squares = from_origin.square().sum(),
      .undefined_paths = (row(Ledger::walls) < action::forbidden).select(row(Ledger::undefined), 0.0).sum()};
  if (order.with_halvings) {
    tile.halvings = tile.basic;
    tile.halvings.sums.conservativeResize(1 + Midpoints::halvings);
    // A path with no weight may have overflowed.
    for (std::size_t h = 0; h < Midpoints::halvings; ++h) {
      const Eigen::ArrayXd changes = (squares > 0.0).select(row(Ledger::first_halving + h), 0.0);
      tile.halvings.sums[static_cast<Index>(1 + h)] = {(real * changes).sum(), (imaginary * changes).sum()};
    }
  }
  if (!order.with_details) return tile;

  ComplexVector weights(width);
  weights.real() = real;
  weights.imag() = imaginary;
  tile.details = tile.basic;
  tile.details.sums.setZero(first_cell() + (question_.wants_positions ? cells_ * cell_width_.size() : 0));
  tile.details.sums[weight] = total;
  if (question_.wants_energy) add_energies(sampler, weights, tile.details.sums);
  if (question_.wants_positions) add_positions(sampler, weights, tile.details.sums);
  return tile;
}

void Measurement::add_energies(const Sampler& sampler, const ComplexVector& weights,
                               ComplexVector& sums) const {
  const double offset = sampler.setup().guide->reference.energy - frame_.energy_origin;
  for (Index c = 0; c < weights.size(); ++c) {
    const auto [first, second] = sampler.ledger().beta_derivatives(c);
    // A stretched path can stray where V is undefined only if its weight is negligible.
    if (weights[c] == 0.0 || !(std::abs(first.real()) < 1e30)) continue;
    const Complex rate = first - question_.boundary.beta * offset;
    sums[slope] += times(weights[c], rate);
    sums[slope_squared] += times(weights[c], times(rate, rate));
    sums[curvature] += times(weights[c], second);
    sums[potential] += times(weights[c], sampler.ledger().entry(Ledger::mean_potential, c) + offset);
  }
}

void Measurement::add_positions(const Sampler& sampler, const ComplexVector& weights,
                                ComplexVector& sums) const {
  const Vector centre = sampler.setup().lattice->mean_path.col(0);
  const ComplexVector shares = weights / static_cast<double>(sampler.snapshots().size());
  // Snapshots come in two halves, which are half a path apart.
  const Index half = std::ssize(sampler.snapshots()) / 2;
  ComplexMatrix earlier(shares.size(), half * std::ssize(study_.observables));
  for (Index s = 0; s < 2 * half; ++s) {
    const Buffer<float>& snapshot = sampler.snapshots()[s].on_host();
    for (Index i = 0; i < centre.size(); ++i) {
      const double per_width = 1.0 / cell_width_[i];
      const double origin = (centre[i] - frame_.low[i]) * per_width;
      const float* offsets = snapshot[i];
      Complex* cells = &sums[first_cell() + i * cells_];
      for (Index c = 0; c < shares.size(); ++c) {
        const double cell = origin + offsets[c] * per_width;
        if (cell >= 0.0 && cell < static_cast<double>(cells_)) cells[static_cast<Index>(cell)] += shares[c];
      }
    }
    if (study_.observables.empty()) continue;
    const Matrix offsets = Eigen::Map<const Eigen::MatrixXf>(snapshot.data(), shares.size(), centre.size())
                               .transpose()
                               .cast<double>();
    const Matrix points = study_.system.clamped(offsets.colwise() + centre);
    for (Index o = 0; o < std::ssize(study_.observables); ++o) {
      const Eigen::ArrayXcd raw = study_.system.evaluate(*study_.observables[o], points);
      const Eigen::ArrayXcd values = (raw.isFinite() || weights.array().abs2() > 1e-24).select(raw, 0.0);
      auto moments = sums.segment<moment_count>(first_observable + moment_count * o);
      moments[value] += (shares.array() * values).sum();
      moments[squared] += (shares.array() * values.square()).sum();
      if (s < half) earlier.col(o * half + s) = values;
      if (s >= half)
        moments[lagged] += 2.0 * (shares.array() * values * earlier.col(o * half + s - half).array()).sum();
    }
  }
}

ComplexVector Measurement::derived(const ComplexVector& means) const {
  ComplexVector values = means;
  const Complex energy = -means[slope] / question_.boundary.beta;
  values[0] = means[0] + question_.boundary.beta * frame_.energy_origin - means[slope];  // entropy
  values[slope] = energy + frame_.energy_origin;
  values[curvature] = means[curvature] + means[slope_squared] - means[slope] * means[slope];  // heat capacity
  values[potential] = energy - means[potential];  // kinetic energy
  for (Index i = first_observable; i < std::min(first_cell(), means.size()); i += moment_count)
    values.segment<2>(i + squared).array() -= means[i + value] * means[i + value];  // covariances
  return values;
}

std::array<double, 2> Measurement::energy_errors(const std::vector<const Tally*>& details) const {
  const Jackknifed found =
      jackknife(details, first_observable, [&](const ComplexVector& means) { return derived(means); });
  return {question_.boundary.beta * found.error(slope), found.error(curvature)};
}

void Measurement::report_energies(const Jackknifed& found, const Flaws& flaws, Result& result) const {
  const bool is_complex = study_.system.traits().is_complex;
  const double beta = question_.boundary.beta;
  // At a fixed slice count the slicing error of ln Z goes with beta^5; these are its derivatives. Weight that
  // is missing lies about as many kT up as its share suggests.
  const double height = std::max(-std::log(flaws.unresolved + 1e-300), 1.0);
  const double on_energy = 5.0 * flaws.slicing + height * flaws.unresolved;
  // The finite differences in beta add an error of their own.
  const double differencing = square(Ledger::stretch) * (static_cast<double>(study_.system.dimensions()) +
                                                         std::abs(found.values[curvature]));
  const auto estimate = [&](Index i, double systematic) {
    return make_estimate(found.values[i], is_complex, found.error(i), systematic);
  };
  result.energy = estimate(slope, (on_energy + differencing) / beta);
  result.kinetic_energy = estimate(potential, (0.6 * on_energy + differencing) / beta);
  result.heat_capacity =
      estimate(curvature, 20.0 * flaws.slicing + square(height) * flaws.unresolved + differencing);
  const Complex entropy = result.log_z->number() + beta * result.energy->number();
  const double scatter = std::hypot(beta * found.error(slope), result.log_z->statistical);
  result.entropy = make_estimate(entropy, is_complex, scatter, on_energy + differencing);
}

void Measurement::report_positions(const Jackknifed& found, const Flaws& flaws, double rarest,
                                   Result& result) const {
  const System& system = study_.system;
  const bool is_complex = system.traits().is_complex;
  // The shift that makes positions fourth order has an imaginary part too, which is left out.
  const double bias =
      is_complex ? std::sqrt(flaws.slicing / frame_.turns) : 4.0 * flaws.slicing / frame_.turns;
  const double excited = std::min(question_.excited_share, 1.0);
  for (Index o = 0; o < std::ssize(study_.observables); ++o) {
    const Potential& observable = *study_.observables[o];
    const Index i = first_observable + moment_count * o;
    const Complex mean = found.values[i + value];
    const double scatter = std::sqrt(std::abs(found.values[i + squared]));
    // Excited levels of share x, whose mean is off by D, move the mean by x D and leave x D^2 of the variance
    // correlated for ever.
    const double mixing =
        std::sqrt(excited * std::hypot(std::abs(found.values[i + lagged]), found.error(i + lagged)));
    const double unseen = unseen_part(system, frame_, observable, mean, rarest);
    const double missing = flaws.unresolved > 0.0
                               ? 0.5 * unseen_part(system, frame_, observable, mean, HUGE_VAL) *
                                     flaws.unresolved * static_cast<double>(frame_.typical.cols())
                               : 0.0;
    result.observables.push_back(
        {"", make_estimate(mean, is_complex || observable.traits().is_complex,
                           std::hypot(found.error(i + value), unseen),
                           std::hypot(std::min(bias, 0.1) * scatter, mixing, missing))});
  }
  for (Index i = 0; i < cell_width_.size(); ++i) {
    const double length = system.length[i];
    const double per_width = 1.0 / (length * cell_width_[i]);
    Density& density = result.density.emplace_back();
    for (Index cell = 0; cell < cells_; ++cell) {
      const Index at = first_cell() + i * cells_ + cell;
      density.x.push_back(length * (frame_.low[i] + (static_cast<double>(cell) + 0.5) * cell_width_[i]));
      density.value.push_back(per_width * found.values[at].real());
      if (is_complex) density.imag.push_back(per_width * found.values[at].imag());
      density.error.push_back(per_width *
                              std::hypot(found.error(at), rarest, excited * std::abs(found.values[at])));
    }
  }
}

void Measurement::add_details(const std::vector<const Tally*>& details, const Flaws& flaws,
                              Result& result) const {
  const Jackknifed found = jackknife(details, details[0]->total().sums.size(),
                                     [&](const ComplexVector& means) { return derived(means); });
  if (question_.wants_energy) report_energies(found, flaws, result);
  if (question_.wants_positions) report_positions(found, flaws, weight_of_one_path(details), result);
}

}  // namespace pathsum
