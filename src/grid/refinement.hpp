#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "grid/mesh.hpp"
#include "potential/study.hpp"

namespace pathsum {

/// How fine a calculation is: the box, the largest momentum and the contraction's cut.
struct Resolution {
  Vector low;
  Vector high;
  Vector momentum;
  double cut = 0.0;

  [[nodiscard]] Mesh mesh() const;
};

/// A first guess from WKB tails around the relevant wells.
Resolution resolution_for_states(const Study& study, double beta, int levels);
Resolution resolution_for_kernels(const Study& study, const std::vector<Ends>& points);

/// The numbers from one resolution.
struct GridAnswer {
  Mesh mesh;
  ComplexVector values;
  Vector rounding;
  /// For each state of interest, its reduced density matrix along each axis.
  std::vector<std::vector<ComplexMatrix>> reduced;
  double operations = 0.0;
};

struct Refinement {
  /// Unset when the resolution is out of reach.
  std::function<std::optional<GridAnswer>(const Resolution&)> solve;
  /// The values that must meet the tolerance.
  std::vector<Index> leading;
  /// Whether those are logarithms, whose phases are compared around the circle.
  bool are_logarithms = false;
  /// Turns an error of a leading value into a share of the wave function.
  double scale = 1.0;
};

struct Refined {
  GridAnswer answer;
  GridAnswer coarser;
  Vector errors;
};

/// Enlarges the box, the momentum and the cut together, faster where the states press against them,
/// until successive answers agree. Unset if fewer than two resolutions were within reach.
std::optional<Refined> refine(const Study& study, Resolution resolution, const Refinement& refinement);

}  // namespace pathsum
