#pragma once

#include <vector>

#include "grid/mesh.hpp"

namespace pathsum {

/// What the grid aims at without a tolerance, while that is cheap.
inline constexpr double full_accuracy = 1e-11;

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

}  // namespace pathsum
