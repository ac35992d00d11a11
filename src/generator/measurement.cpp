#include "generator/measurement.hpp"

#include <algorithm>

#include "stats/estimates.hpp"

namespace pathsum {
namespace {

/// Without the library's checks for infinities, which cost more than the product.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

}  // namespace

Measurement::Measurement(const Study& study, const Question& question, const Strata& strata)
    : study_(study),
      question_(question),
      energy_origin_(strata.guides[0][0].reference.energy),
      turns_(std::max(1.0, question.beta * strata.guides[0][0].quickness.mean())),
      cells_(study.system.dimensions() <= 8 ? 128 : 48) {
  if (!question.wants_positions) return;
  const Index d = study.system.dimensions();
  low_ = Vector::Constant(d, HUGE_VAL);
  Vector high = -low_;
  for (const std::vector<Guide>& guides : strata.guides) {
    const Guide& guide = guides[0];
    const Reference& reference = guide.reference;
    const auto variance = [&](double w) { return oscillator::thermal_variance(w, question.beta); };
    const Matrix local = reference.to_local(Matrix::Identity(d, d)).transpose();
    const Vector reach =
        6.0 * (guide.is_broad ? local.cwiseAbs2() * guide.quickness.unaryExpr(variance)
                              : reference.modes.cwiseAbs2() * reference.frequencies.unaryExpr(variance))
                  .cwiseSqrt();
    for (const Well& well : guide.wells) {
      const Vector& centre = guide.is_broad ? well.at : reference.centre;
      low_ = low_.cwiseMin(centre - reach);
      high = high.cwiseMax(centre + reach);
    }
  }
  low_ = low_.cwiseMax(study.system.low);
  cell_width_ = (high.cwiseMin(study.system.high) - low_) / static_cast<double>(cells_);
}

WeightedSums Measurement::basic_sums(const Sampler& sampler, ComplexVector* weights) {
  const SamplerSetup& setup = sampler.setup();
  const auto width = static_cast<Index>(setup.width);
  const bool is_complex = setup.system->traits().is_complex;
  const auto row = [&](std::size_t entry) {
    return Eigen::Map<const Eigen::ArrayXd>(sampler.ledger().entries()[entry], width);
  };
  Eigen::ArrayXd real = Eigen::Map<const Eigen::ArrayXd>(sampler.log_weights(), width);
  Eigen::ArrayXd imaginary = Eigen::ArrayXd::Zero(width);
  const double top = real.maxCoeff();
  if (top > -HUGE_VAL) real -= top;
  if (is_complex) imaginary = -row(Ledger::entry_count + Ledger::action);
  action::exponentiate({real.data(), is_complex ? imaginary.data() : nullptr, setup.width});

  const auto weighted_sum = [&](std::size_t entry) {
    const Complex of_real((real * row(entry)).sum(), (imaginary * row(entry)).sum());
    if (!is_complex) return of_real;
    return of_real + Complex(-(imaginary * row(Ledger::entry_count + entry)).sum(),
                             (real * row(Ledger::entry_count + entry)).sum());
  };
  if (weights != nullptr) {
    weights->resize(width);
    weights->real() = real;
    weights->imag() = imaginary;
  }
  const Eigen::ArrayXd squares = real.square() + imaginary.square();
  return {.log_scale = top + setup.lattice->log_constant,
          .paths = static_cast<double>(width),
          .sums = ComplexVector{{Complex(real.sum(), imaginary.sum()), weighted_sum(Ledger::half_ratio),
                                 weighted_sum(Ledger::quarter_ratio)}},
          .moduli = is_complex ? squares.sqrt().sum() : real.sum(),
          .squares = squares.sum(),
          .fourths = squares.square().sum()};
}

Measurement::Tile Measurement::measure(const Sampler& sampler, bool with_details) const {
  const Rows<const double> entries = sampler.ledger().entries();
  const std::size_t width = sampler.setup().width;
  const Eigen::Map<const Eigen::ArrayXd> log_weights(sampler.log_weights(), static_cast<Index>(width));
  ComplexVector weights;
  Tile tile{.basic = basic_sums(sampler, with_details ? &weights : nullptr),
            .log_weight_sum = log_weights.sum(),
            .log_weight_squares = log_weights.square().sum()};
  for (std::size_t c = 0; c < width; ++c) {
    if (entries[Ledger::walls][c] < action::forbidden) tile.undefined_paths += entries[Ledger::undefined][c];
  }
  if (!with_details) return tile;

  tile.details = tile.basic;
  tile.details.sums.setZero(first_cell() + (question_.wants_positions ? cells_ * low_.size() : 0));
  tile.details.sums[0] = tile.basic.sums[weight];
  if (question_.wants_energy) add_energies(sampler, weights, tile.details.sums);
  if (question_.wants_positions) add_positions(sampler, weights, tile.details.sums);
  return tile;
}

void Measurement::add_energies(const Sampler& sampler, const ComplexVector& weights,
                               ComplexVector& sums) const {
  const double offset = sampler.setup().guide->reference.energy - energy_origin_;
  for (Index c = 0; c < weights.size(); ++c) {
    const auto [first, second] = sampler.ledger().beta_derivatives(c);
    // A stretched path can stray where V is undefined only if its weight is negligible.
    if (weights[c] == 0.0 || !(std::abs(first.real()) < 1e30)) continue;
    const Complex rate = first - question_.beta * offset;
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
  for (const Buffer<float>& kept : sampler.snapshots()) {
    const Buffer<float>& snapshot = kept.on_host();
    for (Index i = 0; i < centre.size(); ++i) {
      const double per_width = 1.0 / cell_width_[i];
      const double origin = (centre[i] - low_[i]) * per_width;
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
      sums[first_observable + 2 * o] += (shares.array() * values).sum();
      sums[first_observable + 2 * o + 1] += (shares.array() * values.square()).sum();
    }
  }
}

ComplexVector Measurement::derived(const ComplexVector& means) const {
  ComplexVector values = means;
  const Complex energy = -means[slope] / question_.beta;
  values[0] = means[0] + question_.beta * energy_origin_ - means[slope];  // entropy
  values[slope] = energy + energy_origin_;
  values[curvature] = means[curvature] + means[slope_squared] - means[slope] * means[slope];  // heat capacity
  values[potential] = energy - means[potential];  // kinetic energy
  return values;
}

std::array<double, 2> Measurement::energy_errors(const std::vector<const Tally*>& details) const {
  const Jackknifed found =
      jackknife(details, first_observable, [&](const ComplexVector& means) { return derived(means); });
  return {question_.beta * found.error(slope), found.error(curvature)};
}

void Measurement::add_details(const std::vector<const Tally*>& details, double slicing,
                              Result& result) const {
  const Jackknifed found = jackknife(details, details[0]->total().sums.size(),
                                     [&](const ComplexVector& means) { return derived(means); });
  const bool is_complex = study_.system.traits().is_complex;
  const double beta = question_.beta;
  if (question_.wants_energy) {
    // At a fixed slice count the slicing error of ln Z goes with beta^5; these are its derivatives.
    // The finite differences in beta add an error of their own.
    const double differencing =
        square(Ledger::stretch) * (static_cast<double>(low_.size()) + std::abs(found.values[curvature]));
    const auto estimate = [&](Index i, double systematic) {
      return make_estimate(found.values[i], is_complex, found.error(i), systematic);
    };
    result.energy = estimate(slope, (5.0 * slicing + differencing) / beta);
    result.kinetic_energy = estimate(potential, (3.0 * slicing + differencing) / beta);
    result.heat_capacity = estimate(curvature, 20.0 * slicing + differencing);
    const Complex entropy = result.log_z->number() + beta * result.energy->number();
    const double scatter = std::hypot(beta * found.error(slope), result.log_z->statistical);
    result.entropy = make_estimate(entropy, is_complex, scatter, 5.0 * slicing + differencing);
  }
  if (!question_.wants_positions) return;
  // The shift that makes positions fourth order has an imaginary part too, which is left out.
  const double bias = is_complex ? std::sqrt(slicing / turns_) : 4.0 * slicing / turns_;
  for (Index o = 0; o < std::ssize(study_.observables); ++o) {
    const Index i = first_observable + 2 * o;
    const double scatter = std::sqrt(std::abs(found.values[i + 1] - found.values[i] * found.values[i]));
    const bool has_phase = is_complex || study_.observables[o]->traits().is_complex;
    result.observables.push_back(
        {"", make_estimate(found.values[i], has_phase, found.error(i), std::min(bias, 0.1) * scatter)});
  }
  for (Index i = 0; i < low_.size(); ++i) {
    const double length = study_.system.length[i];
    const double per_width = 1.0 / (length * cell_width_[i]);
    Density& density = result.density.emplace_back();
    for (Index cell = 0; cell < cells_; ++cell) {
      const Index at = first_cell() + i * cells_ + cell;
      density.x.push_back(length * (low_[i] + (static_cast<double>(cell) + 0.5) * cell_width_[i]));
      density.value.push_back(per_width * found.values[at].real());
      if (is_complex) density.imag.push_back(per_width * found.values[at].imag());
      density.error.push_back(per_width * found.error(at));
    }
  }
}

}  // namespace pathsum
