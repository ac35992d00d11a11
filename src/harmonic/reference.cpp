#include "harmonic/reference.hpp"

#include <algorithm>
#include <array>

#include "harmonic/oscillator.hpp"
#include "landscape/rays.hpp"
#include "linalg/lapack.hpp"

namespace pathsum {
namespace {

/// Hessians at a few typical points show which second derivatives are constant.
struct Structure {
  Matrix local_axes;
  Matrix constant;  ///< In the local axes, as is the mask.
  Eigen::ArrayXX<bool> varies;

  /// Replaces the noisy estimates of the constant entries.
  [[nodiscard]] Matrix denoised(const Matrix& estimate) const {
    if (local_axes.size() == 0) return varies.select(estimate, constant);
    const Matrix local = varies.select(local_axes.transpose() * estimate * local_axes, constant);
    return local_axes * local * local_axes.transpose();
  }
};

double off_diagonal_share(const Matrix& matrix) {
  return 1.0 - (matrix.diagonal().squaredNorm() + 1e-300) / (matrix.squaredNorm() + 1e-300);
}

Structure find_structure(const System& system, const ReferenceRequest& request) {
  const Index d = system.dimensions();
  if (d == 1) return {{}, Matrix::Zero(1, 1), Eigen::ArrayXX<bool>::Constant(1, 1, true)};
  std::array<Matrix, 4> hessians;
  const Matrix offsets = request.widths.asDiagonal() * normal_matrix({.stream = 3}, d, std::ssize(hessians));
  for (Index h = 0; h < std::ssize(hessians); ++h) {
    const Vector anchor = request.anchors.col((2 * h + 1) * request.anchors.cols() / 8);
    hessians[h] = system.hessian(system.clamped(anchor + offsets.col(h)), 1e-3 * request.widths);
  }
  Structure structure;
  const Matrix held_out = hessians[3] - hessians[0];
  const double noise = 1e-5 * hessians[0].cwiseAbs().maxCoeff();
  if (held_out.cwiseAbs().maxCoeff() > noise && off_diagonal_share(held_out) > 0.05) {
    // If V is a quadratic plus terms along hidden axes, every change of the Hessian is diagonal in them.
    const Matrix axes = diagonalise(Matrix(hessians[1] + 0.618 * hessians[2] - 1.618 * hessians[0])).vectors;
    if (off_diagonal_share(axes.transpose() * held_out * axes) < 0.3 * off_diagonal_share(held_out)) {
      structure.local_axes = axes;
      for (Matrix& hessian : hessians) hessian = axes.transpose() * hessian * axes;
    }
  }
  structure.constant = hessians[0];
  structure.varies.setConstant(d, d, !system.traits().is_smooth);
  for (const Matrix& hessian : hessians)
    structure.varies = structure.varies || (hessian - hessians[0]).array().abs() > noise;
  structure.varies.matrix().diagonal().setConstant(true);
  return structure;
}

/// Normal samples with an exactly unit covariance, so that a quadratic is fitted exactly. Each is used with
/// both signs. Their number follows that of the unknowns in a row of the Hessian.
Matrix balanced_noise(const Structure& structure) {
  const Index d = structure.varies.rows();
  const Index pairs = d == 1 ? 128 : std::max({Index{512}, 2 * d, 8 * structure.varies.count() / d});
  Matrix noise = normal_matrix({.stream = 4}, d, pairs);
  const Matrix scatter = noise * noise.transpose() / static_cast<double>(pairs);
  cholesky(scatter).value().triangularView<Eigen::Lower>().solveInPlace(noise);
  return noise;
}

/// The regression of the gradients on the noise behind the offsets, all along the local axes. Most of its own
/// noise comes from each gradient's cubic part, which has no true share in it and is fitted alongside. That
/// noise would make like coordinates look unlike, which a generator can only partly undo.
Matrix regression_on_noise(const Matrix& gradients, const Matrix& offsets, const Matrix& noise) {
  const auto count = static_cast<double>(noise.cols());
  const Eigen::ArrayXXd standard = offsets.rowwise().normalized() * std::sqrt(count);
  const Matrix cubics = standard * (standard.square() - 3.0);
  const Matrix of_gradients = gradients * noise.transpose() / count;
  const Matrix of_cubics = cubics * noise.transpose() / count;
  const Vector overlaps =
      gradients.cwiseProduct(cubics).rowwise().mean() - of_gradients.cwiseProduct(of_cubics).rowwise().sum();
  const Vector norms = cubics.cwiseAbs2().rowwise().mean() - of_cubics.rowwise().squaredNorm();
  return of_gradients - overlaps.cwiseQuotient(norms).asDiagonal() * of_cubics;
}

/// A Gaussian, and what V looks like from it.
struct Trial {
  Vector shift;  ///< Of the anchors.
  Reference reference;
  Vector mean_gradient;
  Matrix mean_hessian;
  double bound = 0.0;
};

class Fitter {
 public:
  Fitter(const System& system, const ReferenceRequest& request)
      : system_(system),
        request_(request),
        structure_(find_structure(system, request)),
        noise_(balanced_noise(structure_)),
        anchors_(noise_.rows(), noise_.cols()),
        softest_(square(1e-2 / request.beta)) {
    for (Index p = 0; p < noise_.cols(); ++p)
      anchors_.col(p) = request.anchors.col(p * request.anchors.cols() / noise_.cols());
    mean_anchor_ = anchors_ * Vector::Constant(noise_.cols(), 1.0 / static_cast<double>(noise_.cols()));
    natural_ = request.widths.unaryExpr([&](double width) {
      return square(request.is_closed ? oscillator::frequency_for_variance(square(width), request.beta)
                                      : 0.5 / square(width));
    });
  }

  Reference fit() {
    // A step or a wall confines without a force, so the bound's gradient is not known there.
    const bool is_blind = system_.traits().has_steps || system_.has_walls();
    Trial best = evaluate(natural_.asDiagonal(), Vector::Zero(noise_.rows()), softest_);
    double rate = is_blind ? 0.5 : 1.0;
    for (int iteration = 0; iteration < (is_blind ? 6 : 40) && rate > 1e-3; ++iteration) {
      if (is_blind) best.mean_hessian.diagonal() = best.mean_hessian.diagonal().cwiseMax(0.7 * natural_);
      const Matrix stiffness = best.reference.stiffness();
      const Vector move =
          request_.is_closed && request_.moves_centre ? newton_step(best) : Vector::Zero(noise_.rows());
      const double floor = std::max(softest_, square(best.reference.frequencies.minCoeff()) / 16.0);
      Trial next =
          evaluate(stiffness + rate * (best.mean_hessian - stiffness), best.shift + rate * move, floor);
      const double gain = request_.beta * (best.bound - next.bound);
      if (gain > -1e-9 || is_blind) {
        best = std::move(next);
        if (!is_blind && gain < 1e-3 * rate) break;
        rate = std::min(2.0 * rate, is_blind ? 0.5 : 1.0);
      } else if (gain > -1e-3) {
        break;
      } else {
        rate /= 3.0;
      }
    }
    return finish(best);
  }

 private:
  [[nodiscard]] double variance(double frequency) const {
    return request_.is_closed ? oscillator::thermal_variance(frequency, request_.beta)
                              : oscillator::pinned_variance(frequency, request_.beta);
  }

  [[nodiscard]] double free_energy(double frequency) const {
    return (request_.is_closed ? -oscillator::log_partition(frequency, request_.beta)
                               : 0.5 * oscillator::log_sinhc(frequency * request_.beta)) /
           request_.beta;
  }

  /// To the minimum of the quadratic, along the modes that have one within reach.
  [[nodiscard]] Vector newton_step(const Trial& trial) const {
    const Eigen::ArrayXd curvature = trial.reference.frequencies.cwiseAbs2();
    const Eigen::ArrayXd slope = trial.reference.modes.transpose() * trial.mean_gradient;
    return trial.reference.modes * (curvature > 9.0 * softest_).select(-slope / curvature, 0.0).matrix();
  }

  [[nodiscard]] Trial evaluate(const Matrix& stiffness, const Vector& shift, double floor) const {
    Eigensystem<double> modes = diagonalise(stiffness);
    Trial trial{.shift = shift};
    const Vector frequencies = modes.values.cwiseMax(floor).cwiseSqrt();
    const Vector widths = frequencies.unaryExpr([&](double w) { return std::sqrt(variance(w)); });
    const Matrix spread = modes.vectors * widths.asDiagonal() * modes.vectors.transpose();
    const Index pairs = noise_.cols();
    Matrix points(noise_.rows(), 2 * pairs);
    const Matrix offsets = spread * noise_;
    points.leftCols(pairs) = (anchors_ + offsets).colwise() + shift;
    points.rightCols(pairs) = points.leftCols(pairs) - 2.0 * offsets;
    System::Slopes seen = system_.slopes(system_.clamped(std::move(points)));
    // A point where V is undefined or enormous is left to the weights to reject.
    const double kinetic = frequencies.cwiseProduct(widths).squaredNorm() + 1.0 / request_.beta;
    const Eigen::ArrayXd values = seen.value;
    const double ceiling = values.isFinite().select(values, HUGE_VAL).minCoeff() +
                           (request_.is_closed ? 300.0 * kinetic : 1e100);
    for (Index p = 0; p < values.size(); ++p) {
      if (values[p] < ceiling && std::isfinite(seen.gradient.col(p).sum())) continue;
      seen.value[p] = std::isnan(values[p]) && !request_.is_closed ? 0.0 : ceiling;
      seen.gradient.col(p).setZero();
    }
    trial.mean_gradient = seen.gradient * Vector::Constant(2 * pairs, 0.5 / static_cast<double>(pairs));
    // Stein's identity: the mean Hessian is the regression of the gradient on the position.
    trial.reference.local_axes = structure_.local_axes;
    const Matrix odd_part = 0.5 * (seen.gradient.leftCols(pairs) - seen.gradient.rightCols(pairs));
    Matrix slope =
        regression_on_noise(trial.reference.to_local(odd_part), trial.reference.to_local(offsets), noise_) *
        modes.vectors * widths.cwiseInverse().asDiagonal() * modes.vectors.transpose();
    if (structure_.local_axes.size() > 0) slope = structure_.local_axes * slope;
    trial.mean_hessian = structure_.denoised(0.5 * (slope + slope.transpose()));
    const double energy = seen.value.mean() - 0.5 * frequencies.cwiseProduct(widths).squaredNorm();
    trial.bound = energy + frequencies.unaryExpr([&](double w) { return free_energy(w); }).sum();
    trial.reference = {mean_anchor_ + shift, std::move(modes.vectors), frequencies, energy,
                       structure_.local_axes};
    return trial;
  }

  [[nodiscard]] Reference finish(const Trial& best) const {
    Reference reference = best.reference;
    if (request_.is_closed) {
      const Vector margin = (1.5 * request_.widths).cwiseMin(0.5 * (system_.high - system_.low));
      reference.centre = reference.centre.cwiseMax(system_.low + margin).cwiseMin(system_.high - margin);
      return reference;
    }
    if (request_.moves_centre) reference.centre += newton_step(best);
    const Matrix along_modes = reference.modes.transpose() * (anchors_.colwise() - reference.centre);
    reference.energy -=
        0.5 * (reference.frequencies.asDiagonal() * along_modes).colwise().squaredNorm().mean();
    return reference;
  }

  const System& system_;
  const ReferenceRequest& request_;
  Structure structure_;
  Matrix noise_;
  Matrix anchors_;
  Vector mean_anchor_;
  double softest_;  ///< The least squared frequency.
  Vector natural_;  ///< Squared frequencies that match the request's widths.
};

}  // namespace

Matrix find_local_axes(const System& system, const ReferenceRequest& request) {
  return find_structure(system, request).local_axes;
}

Reference fit_reference(const System& system, const ReferenceRequest& request) {
  return Fitter(system, request).fit();
}

}  // namespace pathsum
