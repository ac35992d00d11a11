#pragma once

#include "expansion/scenes.hpp"
#include "pathsum/result.hpp"

/// Integrals of a closed form over its range.
namespace pathsum::expansion {

/// The nodes of the midpoint rule over a region.
struct StateMesh {
  Region region;
  Index side = 0;  ///< Nodes per coordinate.
  std::vector<Position> nodes;

  StateMesh(const Region& over, Index nodes_per_side);

  [[nodiscard]] double cell_volume() const;
  [[nodiscard]] double coordinate(Index axis, Index step) const;
  [[nodiscard]] Index step_of(Index node, Index axis) const;
  [[nodiscard]] std::vector<Probe> diagonal(double beta) const;

  /// From each node's share of the whole. The error is a share of each marginal's peak.
  [[nodiscard]] std::vector<Density> marginals(const ComplexVector& shares, double error,
                                               bool is_complex) const;
};

/// As fine as is cheap.
Index fine_side(Index dimensions);

/// A box beyond which K(x, x; beta) has fallen by exp(-depth), by the classical weight and by the
/// decay under a barrier alike. An infinite beta means the ground state. The times are left unset.
Region range_of_states(const Scene& scene, double beta, double depth);

/// The points of each face where V is lowest, which is where a state leaks out of the region first.
std::vector<Probe> weakest_edges(const Scene& scene, const Region& region, double beta);

/// A function of x at the nodes; zero where it is undefined and the share is negligible.
ComplexVector values_at(const Scene& scene, const Potential& function, const std::vector<Position>& nodes,
                        const ComplexVector& shares);

}  // namespace pathsum::expansion
