#include "expansion/sum_fit.hpp"

#include <algorithm>

#include "linalg/lapack.hpp"

namespace pathsum::expansion {
namespace {

using RowsAsColumns = Eigen::Map<const Matrix, 0, Eigen::OuterStride<>>;

RowsAsColumns as_columns(const Buffer<double>& buffer, Index count) {
  return {buffer.data(), count, static_cast<Index>(buffer.rows()),
          Eigen::OuterStride<>(static_cast<Index>(buffer.columns()))};
}

Index planes_of(const GaussianSum& sum) { return sum.is_complex ? 2 : 1; }

/// The damping measures a step by how much each neuron changes on its own. Unlike the diagonal, that
/// does not depend on where the neuron sits in the box.
Matrix damping_metric(const Matrix& gram, const GaussianSum& sum) {
  const Index own = sum.basis.own_features();
  const Index per_plane = gram.rows() / planes_of(sum);
  Matrix metric = Matrix::Zero(gram.rows(), gram.rows());
  for (Index first = 0; first < gram.rows();) {
    const Index within = first % per_plane;
    const Index size = within < own * sum.neurons() ? own : per_plane - within;
    const auto block = gram.block(first, first, size, size);
    metric.block(first, first, size, size) = block;
    metric.diagonal().segment(first, size).array() += 1e-3 * block.diagonal().mean() + 1.0;
    first += size;
  }
  return metric;
}

/// The precision of a prior, per unknown, that draws the curvatures towards zero. In these variables a
/// well's own is about 2; far larger ones make spikes that hide between the targets.
Vector prior_precisions(const GaussianSum& sum) {
  const Basis& basis = sum.basis;
  Vector precisions = Vector::Zero(SumFit::unknowns(sum) / planes_of(sum));
  for (Index n = 0; n < sum.own.size(); ++n) {
    const Index feature = n % basis.own_features();
    if (feature % basis.monomials() > basis.variables())
      precisions[n] = feature < basis.monomials() ? 1.0 / 9.0 : 1.0;
  }
  return precisions.replicate(planes_of(sum), 1);
}

/// The neurons' coefficients in the order of the unknowns, with zeros for the shared ones.
Vector own_unknowns(const GaussianSum& sum) {
  Vector values = Vector::Zero(SumFit::unknowns(sum));
  for (Index n = 0; n < sum.own.size(); ++n) {
    values[n] = sum.own(n).real();
    if (sum.is_complex) values[values.size() / 2 + n] = sum.own(n).imag();
  }
  return values;
}

/// Adds -|z - centre|^2 / 2 width^2 to the coefficients of the first power.
void add_bump(ComplexVector& coefficients, const Vector& centre, const Vector& widths) {
  Index square_term = 1 + centre.size();
  for (Index i = 0; i < centre.size(); square_term += centre.size() - i, ++i) {
    const double precision = 1.0 / square(widths[i]);
    coefficients[0] -= 0.5 * precision * square(centre[i]);
    coefficients[1 + i] += precision * centre[i];
    coefficients[square_term] -= 0.5 * precision;
  }
}

/// The coefficients of the term that is largest at one probe.
ComplexVector leading_term(const GaussianSum& sum, const Vector& features) {
  const Matrix signs = sum.basis.monomial_signs();
  ComplexVector best = ComplexVector::Zero(sum.basis.own_features());
  double highest = -HUGE_VAL;
  for (Index term = 0; term < sum.neurons() * signs.rows(); ++term) {
    ComplexVector image = sum.own.col(term / signs.rows());
    for (Index f = 0; f < image.size(); ++f) image[f] *= signs(term % signs.rows(), f % signs.cols());
    const double exponent = image.real().dot(features.head(image.size()));
    if (!(exponent > highest)) continue;
    highest = exponent;
    best = image;
  }
  return best;
}

}  // namespace

SumFit::SumFit(const GaussianSum& sum, const std::vector<Target>& targets, Executor& executor)
    : count_(std::ssize(targets)), values_(count_), weights_(count_), executor_(executor) {
  for (Index n = 0; n < count_; ++n) {
    probes_.push_back(targets[n].sample.probe);
    values_[n] = sum.relative(targets[n].sample);
    weights_[n] = 1.0 / targets[n].noise;
  }
  rows_.fill(sum.basis, probes_);
}

Index SumFit::unknowns(const GaussianSum& sum) {
  return planes_of(sum) * (sum.own.size() + sum.basis.features() - sum.basis.own_features());
}

GaussianSum SumFit::moved(GaussianSum sum, const Vector& step) {
  const Index size = step.size() / planes_of(sum);
  ComplexVector change = step.head(size);
  if (sum.is_complex) change.imag() = step.tail(size);
  sum.own.reshaped() += change.head(sum.own.size());
  sum.shared.tail(size - sum.own.size()) += change.tail(size - sum.own.size());
  return sum;
}

ComplexVector SumFit::as_complex(const Vector& planes) const {
  ComplexVector values = planes.head(count_);
  if (planes.size() > count_) values.imag() = planes.tail(count_);
  return values;
}

Vector SumFit::residuals(const GaussianSum& sum) const {
  const ComplexVector misses = (sum.relative(probes_) - values_).cwiseProduct(weights_);
  Vector planes(planes_of(sum) * count_);
  planes.head(count_) = misses.real();
  if (sum.is_complex) planes.tail(count_) = misses.imag();
  return planes;
}

Matrix SumFit::jacobian(const GaussianSum& sum) const {
  TermEvaluator evaluator(sum);
  evaluator.run(rows_);
  const Matrix signs = sum.basis.monomial_signs();
  const RowsAsColumns features = as_columns(rows_.features(), count_);
  const Index own = sum.basis.own_features();
  const Index size = unknowns(sum) / planes_of(sum);
  Matrix jacobian(planes_of(sum) * count_, unknowns(sum));
  for (Index plane = 0; plane < planes_of(sum); ++plane) {
    const RowsAsColumns terms = as_columns(evaluator.terms(plane), count_);
    auto block = jacobian.middleRows(plane * count_, count_);
    Matrix of_all = Matrix::Zero(count_, signs.cols());
    for (Index k = 0; k < sum.neurons(); ++k) {
      Matrix of_neuron = terms.middleCols(k * signs.rows(), signs.rows()) * signs;
      of_neuron.array().colwise() *= weights_.array();
      of_all += of_neuron;
      for (Index f = 0; f < own; ++f)
        block.col(k * own + f) = features.col(f).cwiseProduct(of_neuron.col(f % signs.cols()));
    }
    for (Index f = own; f < features.cols(); ++f)
      block.col(sum.own.size() + f - own) = features.col(f).cwiseProduct(of_all.col(f % signs.cols()));
  }
  if (!sum.is_complex) return jacobian;
  // The sum is holomorphic in its coefficients.
  jacobian.topRightCorner(count_, size) = -jacobian.bottomLeftCorner(count_, size);
  jacobian.bottomRightCorner(count_, size) = jacobian.topLeftCorner(count_, size);
  return jacobian;
}

Matrix SumFit::gram(const Matrix& jacobian) const {
  // A fixed number of parts, so that the digits do not depend on the threads.
  const Index parts = jacobian.cols() < 200 ? 1 : 4;
  const std::vector<Matrix> sums = executor_.map<Matrix>(parts, [&](std::size_t part, std::size_t) {
    const Index first = jacobian.rows() * static_cast<Index>(part) / parts;
    const Index last = jacobian.rows() * static_cast<Index>(part + 1) / parts;
    Matrix lower = Matrix::Zero(jacobian.cols(), jacobian.cols());
    lower.selfadjointView<Eigen::Lower>().rankUpdate(jacobian.middleRows(first, last - first).transpose());
    return lower;
  });
  Matrix total = sums[0];
  for (std::size_t part = 1; part < sums.size(); ++part) total += sums[part];
  return total;
}

double SumFit::refine(GaussianSum& sum, int steps, double negligible) const {
  constexpr double probing_step = 0.1;
  Vector misses = residuals(sum);
  const Vector prior = prior_precisions(sum);
  const auto cost = [&](const GaussianSum& of, const Vector& its_misses) {
    return its_misses.squaredNorm() + prior.dot(own_unknowns(of).cwiseAbs2());
  };
  double damping = 1e-3;
  for (int step = 0, idle = 0; step < steps && idle < 3 && !executor_.should_stop(); ++step) {
    const Matrix slopes = jacobian(sum);
    const Matrix normal = gram(slopes);
    const Matrix metric = damping_metric(normal, sum);
    const Vector gradient = slopes.transpose() * misses + prior.cwiseProduct(own_unknowns(sum));
    const double before = cost(sum, misses);
    for (int attempt = 0; attempt < 10; ++attempt, damping *= 5.0) {
      Matrix damped = normal + damping * metric;
      damped.diagonal().array() +=
          prior.array() + 0.1;  // keeps what the targets barely see from running away
      const std::optional<Matrix> factor = cholesky(std::move(damped));
      if (!factor) continue;
      const Vector velocity = -cholesky_solve(*factor, gradient);
      const Vector bend = residuals(moved(sum, probing_step * velocity)) - misses;
      const Vector curvature = (bend / probing_step - slopes * velocity) / probing_step;
      const Vector correction = -cholesky_solve(*factor, slopes.transpose() * curvature);
      GaussianSum trial = moved(sum, velocity + correction);
      Vector trial_misses = residuals(trial);
      if (!(cost(trial, trial_misses) < before)) continue;
      sum = std::move(trial);
      misses = std::move(trial_misses);
      damping = std::max(0.2 * damping, 1e-10);
      break;
    }
    const double gain = before - cost(sum, misses);
    if (!(gain > 0.0)) break;
    idle = gain < std::max(negligible, 0.01 * before) ? idle + 1 : 0;
  }
  return cost(sum, misses);
}

void SumFit::add_neuron(GaussianSum& sum, Draws& draws) const {
  const ComplexVector wanted = -as_complex(residuals(sum));
  GaussianSum single = sum;
  single.signs = Vector::Ones(1);
  ComplexVector best = ComplexVector::Zero(sum.basis.own_features());
  Complex best_amplitude = 1e-9;
  double best_gain = 0.0;
  for (const std::size_t at : draws.in_proportion(wanted.cwiseAbs2().cwiseAbs2(), 24)) {
    const Vector features = as_columns(rows_.features(), count_).row(static_cast<Index>(at));
    const ComplexVector leader = leading_term(sum, features);
    for (int shape = 0; shape < 6; ++shape) {
      // Half of the shapes narrow the term that is already there, and so inherit its tilt and its drift.
      ComplexVector trial = shape % 2 == 0 ? leader : ComplexVector::Zero(leader.size()).eval();
      const double width = std::exp2(draws.uniform(-1.8, 1.0));
      Vector widths(sum.basis.variables());
      for (double& each : widths) each = width * std::exp2(draws.uniform(-0.7, 0.7));
      add_bump(trial, sum.basis.variables_at(probes_[at]), widths);
      trial[0] -= trial.real().dot(features.head(trial.size()));
      single.own = trial;
      const ComplexVector values = single.relative(probes_).cwiseProduct(weights_);
      const Complex overlap = values.dot(wanted);
      const double gain = std::norm(overlap) / values.squaredNorm();
      if (!(gain > best_gain)) continue;
      best_gain = gain;
      best_amplitude = overlap / values.squaredNorm();
      best = trial;
    }
  }
  const double sign = best_amplitude.real() < 0.0 ? -1.0 : 1.0;
  best[0] += std::log(sign * best_amplitude);
  const Index k = sum.neurons();
  sum.own.conservativeResize(Eigen::NoChange, k + 1);
  sum.signs.conservativeResize(k + 1);
  sum.own.col(k) = best;
  sum.signs[k] = sign;
}

}  // namespace pathsum::expansion
