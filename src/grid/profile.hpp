#pragma once

#include <vector>

#include "grid/mesh.hpp"
#include "potential/study.hpp"

namespace pathsum {

/// The limits of a calculation that can move a level: three for each axis, and then the contraction's cut.
enum Limit : std::uint8_t { low_end, high_end, top_momentum, limits_per_axis };

constexpr Index limit_row(Index axis, Limit limit) { return axis * limits_per_axis + limit; }

/// What the grid needs to know of some states, one in each column. Complex ones are squared without
/// conjugation.
struct Profiles {
  /// For each axis, the share of the state at each point and midpoint, in order.
  std::vector<ComplexMatrix> marginals;
  ComplexVector potential_energy;  ///< Less the offset.
  /// Three rows for each observable: its mean, how that changes on the midpoints, and the share of the
  /// state where it is undefined.
  ComplexMatrix observables;
  /// By how much each limit may have moved the state's energy: an estimate on the high side.
  Matrix strain;
  Vector norm;  ///< With conjugation. It magnifies rounding.
  /// If asked for: the error of each state that the top momentum causes, on each axis' midpoints.
  std::vector<ComplexMatrix> ripples;
};

/// The strain of one end of an axis, per share of a state on the point next to it.
double end_strain(const System& system, const Mesh& mesh, Index axis, Limit end);

/// How far the top momentum along an axis may have moved a state's value at a point. `ripple` gives the
/// state's error at one of the midpoints.
double ripple_near(const Mesh& mesh, std::size_t axis, const Vector& point,
                   const std::function<double(Index)>& ripple);

/// States that are made a few at a time, since all of them together may not fit in memory.
template <class Scalar>
struct StateSource {
  Index count = 0;
  std::function<Eigen::MatrixX<Scalar>(Index first, Index count)> states;
  bool keeps_ripples = false;
  /// If they come from a contraction: how far above them the states lie that it left out.
  double distance_to_cut = HUGE_VAL;
};

template <class Scalar>
Profiles profile(const Study& study, const Mesh& mesh, const MeshPotential& potential,
                 const StateSource<Scalar>& source);

}  // namespace pathsum
