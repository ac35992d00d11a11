#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "grid/hidden_features.hpp"
#include "grid/profile.hpp"
#include "grid/resolution.hpp"

namespace pathsum {

/// The numbers from one resolution.
struct GridAnswer {
  Mesh mesh;
  ComplexVector values;
  Vector rounding;
  /// What the states themselves show of each value's error.
  Vector doubts;
  /// Each limit's part in the doubts of the values that steer, in the rows of Profiles::strain.
  Vector strain;
  /// For each axis, the marginal density of each question, as in Profiles.
  std::vector<ComplexMatrix> marginals;
  Presence presence;  ///< Empty if V can hide nothing.
  /// An error of the leading values that would spoil the others; it is pursued while that is cheap.
  double spoiling_error = HUGE_VAL;
  double operations = 0.0;
};

struct Refinement {
  /// Unset when the resolution is out of reach.
  std::function<std::optional<GridAnswer>(const Resolution&)> solve;
  /// The values that must meet the tolerance.
  std::vector<Index> leading;
  /// Whether those are logarithms, whose phases are compared around the circle.
  bool are_logarithms = false;
  /// The values whose doubts leave out no source of error, so that their errors shrink as the doubts do:
  /// those that follow from the levels alone, and those that need the states.
  std::vector<Index> of_levels;
  std::vector<Index> of_states;
  /// Turns an error of a leading value into a share of the wave function.
  double scale = 1.0;
  /// Without a tolerance, whether to go on to more digits while they are cheap.
  bool seeks_digits = true;
};

/// Whether V may have a feature that lies between the points of a mesh. A kink or a step in one coordinate is
/// integrated over.
inline bool may_hide_features(const System& system) {
  return !system.traits().is_polynomial && !is_integrated(system);
}

struct Refined {
  GridAnswer answer;
  GridAnswer coarser;
  Vector errors;
};

/// Enlarges the box, the momentum and the cut, each as far as its strain suggests, until both the doubts
/// and the change from one answer to the next are small, and V hides nothing between the points.
/// Unset if fewer than two resolutions were within reach.
std::optional<Refined> refine(const Study& study, Resolution resolution, const Refinement& refinement);

}  // namespace pathsum
