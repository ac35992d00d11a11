#pragma once

#include <cstddef>

/// Work is counted in operations, of which two cores do about 1e11 a second.
namespace pathsum {

/// About two minutes. --max-seconds replaces it.
inline constexpr double max_operations = 1.5e13;
/// A scheme that would cost more is compared with the others first.
inline constexpr double patience = 3e11;

/// Enough to see the weights' tail, and for a jackknife over the tiles.
inline constexpr double min_paths = 8192.0;
inline constexpr std::size_t min_tiles = 32;

}  // namespace pathsum
