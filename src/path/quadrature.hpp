#pragma once

#include "linalg/matrix.hpp"

namespace pathsum {

/// The potential's part of a sliced action: sum_k weight_k U(u_k) + gradient_weight_k |grad U(u_k)|^2.
///
/// Any rule that integrates cubics is fourth order once the gradient term makes up for the variance
/// that the rule adds to the integral along a Brownian path. With the trapezoid rule that is Takahashi
/// and Imada's action, which suffices for closed paths; open ones get Gregory's end corrections. Unlike
/// Chin's alternating weights these are even along the path, which suits a learned drift.
struct Quadrature {
  Vector weights;
  Vector gradient_weights;

  /// Uses every `stride`-th of the slices + 1 points. An open rule needs two panels or more.
  Quadrature(Index slices, Index stride, double step, bool is_closed);

  /// A closed rule, moved along by some slices.
  [[nodiscard]] Quadrature shifted(Index shift) const;
};

}  // namespace pathsum
