#pragma once

#include "potential/system.hpp"

namespace pathsum {

/// The harmonic part of V, which is propagated exactly: energy + sum_m (w_m q_m)^2 / 2 with
/// q = modes^T (u - centre). It may be any quadratic; a good one makes the rest small.
struct Reference {
  Vector centre;
  Matrix modes;
  Vector frequencies;
  double energy = 0.0;
  /// The axes along which the rest of V comes closest to a sum of one-coordinate terms, such as the
  /// sites of a lattice. Empty if those are the coordinates themselves.
  Matrix local_axes;

  [[nodiscard]] Matrix stiffness() const {
    return modes * frequencies.cwiseAbs2().asDiagonal() * modes.transpose();
  }
  [[nodiscard]] Matrix to_local(const Matrix& vectors) const {
    return local_axes.size() == 0 ? vectors : Matrix(local_axes.transpose() * vectors);
  }
};

struct ReferenceRequest {
  /// Where the paths are: one column for closed paths, a route for open ones.
  Matrix anchors;
  Vector widths;  ///< A first guess of the fluctuations, per coordinate.
  double beta = 0.0;
  bool is_closed = true;
  /// Off for a reference that spans several wells, which would otherwise slide into one of them.
  bool moves_centre = true;
};

/// A Reference's local axes alone, from the anchors and widths.
Matrix find_local_axes(const System& system, const ReferenceRequest& request);

/// The self-consistent harmonic approximation: the quadratic that minimises the Gibbs-Bogoliubov bound.
Reference fit_reference(const System& system, const ReferenceRequest& request);

}  // namespace pathsum
