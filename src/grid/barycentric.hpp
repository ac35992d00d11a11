#pragma once

#include <span>

namespace pathsum {

/// Replaces each of `positions` by the value there of the polynomial that takes `values` at `nodes`, which
/// are Chebyshev's extrema in order. This is the barycentric formula. The number of positions is a multiple
/// of 8.
void interpolate_from_extrema(std::span<const double> nodes, std::span<const double> values,
                              std::span<double> positions);

}  // namespace pathsum
