#pragma once

#include <vector>

#include "path/path_tile.hpp"

namespace pathsum {

/// Tiles of one width, origin and slice count, with a weight for each path.
struct WeightedPaths {
  double beta = 0.0;
  std::vector<PathTile> tiles;
  Eigen::ArrayXd weights;  ///< Tile after tile.

  /// A tile of paths that are drawn from these by their weights.
  [[nodiscard]] PathTile drawn(std::size_t width, const RandomKey& key) const;
  /// Points of such paths at random times, one per column.
  [[nodiscard]] Matrix points(Index count, const RandomKey& key) const;
};

}  // namespace pathsum
