#pragma once

#include <utility>

#include "lanes/random.hpp"
#include "lanes/rows.hpp"
#include "linalg/matrix.hpp"

namespace pathsum {

/// Whole paths, one to a lane. A coordinate's row holds slice after slice, from 0 to `slices`; a closed
/// path's last is its first again. They are kept as offsets from an origin, in single precision.
struct PathTile {
  PathTile() = default;
  PathTile(Vector origin, Index slices, std::size_t width)
      : origin(std::move(origin)),
        slices(slices),
        width(width),
        offsets(this->origin.size(), (slices + 1) * width) {}

  [[nodiscard]] Rows<float> slice(Index k) { return offsets.view().from_column(k * width); }
  [[nodiscard]] Rows<const float> slice(Index k) const { return offsets.view().from_column(k * width); }
  [[nodiscard]] Vector point(Index k, std::size_t path) const;

  /// Sets one path to that of another tile with the same origin and slices.
  void copy_path(std::size_t path, const PathTile& other, std::size_t others);

  /// The same paths on another number of slices. The new points are those of free motion between the old.
  [[nodiscard]] PathTile resliced(Index new_slices, double beta, const RandomKey& key) const;

  Vector origin;
  Index slices = 0;
  std::size_t width = 0;
  Buffer<float> offsets;
};

}  // namespace pathsum
