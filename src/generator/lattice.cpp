#include "generator/lattice.hpp"

#include <algorithm>

#include "generator/routes.hpp"

namespace pathsum {
namespace {

using oscillator::BridgeStep;
using oscillator::Link;

/// Longer paths are compared window by window, which has no use for the shifts.
constexpr Index longest_with_shifts = 4096;

/// Fills the bridge's tables, and returns the reference's own classical path between two sets of modes.
Matrix fill_bridge(Lattice& lattice, const Vector& frequencies, const Vector& first, const Vector& last) {
  const Index d = frequencies.size();
  for (Eigen::MatrixXf* table : {&lattice.from_previous, &lattice.from_end, &lattice.width})
    table->setZero(d, lattice.slices + 1);
  lattice.from_end.col(lattice.slices).setOnes();
  Matrix path(d, lattice.boundary == Boundary::pinned ? lattice.slices + 1 : 1);
  path.col(0) = first;
  for (Index m = 0; m < d; ++m) {
    lattice.whole_links.emplace_back(frequencies[m], lattice.beta);
    const Link behind(frequencies[m], lattice.step());
    BridgeStep step(behind, lattice.whole_links.back());
    for (Index k = 1; k < lattice.slices; ++k) {
      const double left = lattice.step() * static_cast<double>(lattice.slices - k);
      if (frequencies[m] * left < 40.0) step = BridgeStep(behind, Link(frequencies[m], left));
      lattice.from_previous(m, k) = static_cast<float>(step.from_previous);
      lattice.from_end(m, k) = step.from_end < 1e-20 ? 0.0F : static_cast<float>(step.from_end);
      lattice.width(m, k) = static_cast<float>(step.width);
      if (path.cols() > 1) path(m, k) = step.from_previous * path(m, k - 1) + step.from_end * last[m];
    }
  }
  path.rightCols(1) = last;
  return path;
}

/// The reference's action of the mean path, and its gradient in the modes.
double add_tilt(const Lattice& lattice, const Vector& frequencies, const Matrix& path, Matrix& tilt) {
  double action = 0.0;
  for (Index m = 0; m < path.rows(); ++m) {
    const Link link(frequencies[m], lattice.step());
    for (Index k = 1; k < path.cols(); ++k) {
      action += link.action(path(m, k - 1), path(m, k));
      const double stretch = link.spring * (path(m, k) - path(m, k - 1));
      tilt(m, k) += stretch + link.trap * path(m, k);
      tilt(m, k - 1) += link.trap * path(m, k - 1) - stretch;
    }
  }
  return action;
}

/// Between positions in units of their spread, and of order one.
Matrix local_couplings(const Guide& guide) {
  const Reference& reference = guide.reference;
  Matrix coupling = reference.to_local(reference.to_local(reference.stiffness()).transpose());
  coupling.diagonal().setZero();
  coupling = coupling * guide.spread.asDiagonal();
  const Vector size =
      coupling.rowwise().norm() + 0.02 * guide.quickness.cwiseAbs2().cwiseProduct(guide.spread);
  return size.cwiseInverse().asDiagonal() * coupling;
}

std::vector<draw::Neighbour> strongest_neighbours(const Matrix& couplings) {
  constexpr Index most = 6;
  constexpr double weakest = 0.15;
  const Index count = std::min(most, (couplings.array().abs() > weakest).rowwise().count().maxCoeff());
  return largest_entries(couplings, count);
}

}  // namespace

Lattice::Lattice(const System& system, const Guide& guide, Boundary boundary, double beta, Index slices,
                 const Ends* ends)
    : boundary(boundary), beta(beta), slices(slices), rule(slices, 1, step(), boundary == Boundary::closed) {
  for (const Index stride : {2, 4})
    coarse_rules.emplace_back(slices, stride, step(), boundary == Boundary::closed);
  if (boundary == Boundary::closed && slices <= longest_with_shifts) {
    coarse_rules.push_back(coarse_rules[0].shifted(1));
    for (const Index shift : {1, 2, 3}) coarse_rules.push_back(coarse_rules[1].shifted(shift));
  }
  const Reference& reference = guide.reference;
  const auto in_modes = [&](const Matrix& points) -> Matrix {
    return reference.modes.transpose() * (points.colwise() - reference.centre);
  };
  const bool is_pinned = boundary == Boundary::pinned;
  Matrix path = fill_bridge(*this, reference.frequencies, in_modes(is_pinned ? ends->from : reference.centre),
                            in_modes(is_pinned ? ends->to : reference.centre));
  if (is_pinned && guide.route.size() > 0) {
    const Vector frequencies = reference.stiffness().diagonal().cwiseSqrt();
    if (!guide.is_broad) path = in_modes(relaxed_route(system, guide.route, beta, slices, frequencies));
  }
  mean_path = (reference.modes * path).colwise() + reference.centre;
  local_mean_path = reference.to_local(reference.modes * path).colwise() - guide.focus;
  const Matrix pull_of_modes = reference.modes * reference.frequencies.cwiseAbs2().asDiagonal();
  mean_pull = pull_of_modes * path;
  mean_energy =
      0.5 * (reference.frequencies.asDiagonal() * path).colwise().squaredNorm().array() + reference.energy;
  Matrix tilt_of_modes = Matrix::Zero(path.rows(), path.cols());
  log_constant = -add_tilt(*this, reference.frequencies, path, tilt_of_modes) - beta * reference.energy;
  if (boundary != Boundary::closed) log_constant += system.log_density_factor();
  for (const Link& link : whole_links) log_constant += link.log_norm;
  tilt = reference.modes * tilt_of_modes;

  const Matrix local_modes = reference.to_local(reference.modes);
  modes_to_offset = Transform(reference.modes);
  // Local couplings make the stiffness sparse, but its rounding would swamp a much softer mode.
  if (reference.frequencies.maxCoeff() < 6.0 * reference.frequencies.minCoeff())
    to_pull = Transform(reference.stiffness());
  pulls_on_offset = to_pull.is_sparse();
  if (!pulls_on_offset) to_pull = Transform(pull_of_modes);
  modes_to_local = Transform(local_modes);
  local_to_modes = Transform(local_modes.transpose());
  offset_to_local = Transform(reference.local_axes.transpose());
  const Matrix couplings = local_couplings(guide);
  local_to_field = Transform(couplings * guide.spread.cwiseInverse().asDiagonal());
  neighbours = strongest_neighbours(couplings);
}

}  // namespace pathsum
