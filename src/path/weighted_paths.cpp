#include "path/weighted_paths.hpp"

#include "stats/weights.hpp"

namespace pathsum {

PathTile WeightedPaths::drawn(std::size_t width, const RandomKey& key) const {
  std::vector<std::uint32_t> chosen(width);
  choose_ancestors(weights, uniforms(key, 1)[0], chosen);
  const PathTile& any = tiles.front();
  PathTile tile(any.origin, any.slices, width);
  for (std::size_t c = 0; c < width; ++c)
    tile.copy_path(c, tiles[chosen[c] / any.width], chosen[c] % any.width);
  return tile;
}

Matrix WeightedPaths::points(Index count, const RandomKey& key) const {
  const std::vector<float> chances = uniforms(key, count + 1);
  std::vector<std::uint32_t> chosen(count);
  choose_ancestors(weights, chances.back(), chosen);
  const PathTile& any = tiles.front();
  Matrix found(any.origin.size(), count);
  for (Index p = 0; p < count; ++p) {
    const auto slice = static_cast<Index>(chances[p] * static_cast<float>(any.slices));
    found.col(p) = tiles[chosen[p] / any.width].point(slice, chosen[p] % any.width);
  }
  return found;
}

}  // namespace pathsum
