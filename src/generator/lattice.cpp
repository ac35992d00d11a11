#include "generator/lattice.hpp"

#include <algorithm>

#include "generator/routes.hpp"

namespace pathsum {
namespace {

using oscillator::Link;

/// Longer paths are compared window by window, which has no use for the shifts.
constexpr Index longest_with_shifts = 4096;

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

Lattice::Lattice(const System& system, const Guide& guide, const Boundary& boundary, Index slices)
    : boundary(boundary),
      slices(slices),
      rule(slices, 1, step(), boundary.is_closed()),
      bridge(guide.reference.frequencies, boundary.beta, slices, boundary.is_closed()) {
  for (const Index stride : {2, 4}) coarse_rules.emplace_back(slices, stride, step(), boundary.is_closed());
  if (boundary.is_closed() && slices <= longest_with_shifts) {
    coarse_rules.push_back(coarse_rules[0].shifted(1));
    for (const Index shift : {1, 2, 3}) coarse_rules.push_back(coarse_rules[1].shifted(shift));
  }
  const Reference& reference = guide.reference;
  const double beta = boundary.beta;
  for (const double frequency : reference.frequencies) whole_links.emplace_back(frequency, beta);
  const auto in_modes = [&](const Matrix& points) -> Matrix {
    return reference.modes.transpose() * (points.colwise() - reference.centre);
  };
  Matrix path = Matrix::Zero(system.dimensions(), 1);
  if (boundary.is_pinned() && guide.route.size() > 0 && !guide.is_broad) {
    path = in_modes(
        relaxed_route(system, guide.route, beta, slices, reference.stiffness().diagonal().cwiseSqrt()));
  } else if (boundary.is_pinned()) {
    path =
        harmonic_route(reference.frequencies, beta, slices, in_modes(boundary.from), in_modes(boundary.to));
  }
  mean_path = (reference.modes * path).colwise() + reference.centre;
  local_mean_path = reference.to_local(reference.modes * path).colwise() - guide.focus;
  const Matrix pull_of_modes = reference.modes * reference.frequencies.cwiseAbs2().asDiagonal();
  mean_pull = pull_of_modes * path;
  mean_energy =
      0.5 * (reference.frequencies.asDiagonal() * path).colwise().squaredNorm().array() + reference.energy;
  Matrix tilt_of_modes = Matrix::Zero(path.rows(), path.cols());
  log_constant = -add_tilt(*this, reference.frequencies, path, tilt_of_modes) - beta * reference.energy;
  if (!boundary.is_closed()) log_constant += system.log_density_factor();
  for (const Link& link : whole_links) log_constant += link.log_norm;
  tilt = reference.modes * tilt_of_modes;

  const Matrix local_modes = reference.to_local(reference.modes);
  modes_to_offset = Transform(reference.modes);
  offset_to_modes = Transform(reference.modes.transpose());
  offset_to_pull = Transform(reference.stiffness());
  // Local couplings make the stiffness sparse, but its rounding would swamp a much softer mode.
  pulls_on_offset =
      offset_to_pull.is_sparse() && reference.frequencies.maxCoeff() < 6.0 * reference.frequencies.minCoeff();
  if (!pulls_on_offset) modes_to_pull = Transform(pull_of_modes);
  modes_to_local = Transform(local_modes);
  local_to_modes = Transform(local_modes.transpose());
  offset_to_local = Transform(reference.local_axes.transpose());
  const Matrix couplings = local_couplings(guide);
  local_to_field = Transform(couplings * guide.spread.cwiseInverse().asDiagonal());
  neighbours = strongest_neighbours(couplings);
}

}  // namespace pathsum
