#pragma once

#include "linalg/matrix.hpp"

namespace pathsum {

/// The law of a harmonic path, slice by slice and mode by mode:
/// q_k = from_previous q_{k-1} + from_end q_N + width noise. Tables have one column per slice.
struct Bridge {
  Bridge() = default;
  /// The first width is that of a closed path's start, or zero for an open one.
  Bridge(const Vector& frequencies, double beta, Index slices, bool is_closed);

  Eigen::MatrixXf from_previous;
  Eigen::MatrixXf from_end;
  Eigen::MatrixXf width;
};

/// The mean of that law between two sets of modes, one column per slice.
Matrix harmonic_route(const Vector& frequencies, double beta, Index slices, const Vector& first,
                      const Vector& last);

}  // namespace pathsum
