#pragma once

#include <span>

#include "expansion/scenes.hpp"

/// The smooth random paths that the published network learns from. Times are shares of the whole.
namespace pathsum::expansion {

/// A path is held at the middles of this many equal spans of time.
inline constexpr std::size_t path_nodes = 48;
using Curve = std::array<double, path_nodes>;
inline constexpr std::size_t most_knots = 12;  ///< The ends included.

/// The piecewise cubic Hermite interpolant of Fritsch and Butland, which never overshoots its knots.
/// `times` rise from 0 to 1.
Curve pchip(std::span<const double> times, std::span<const double> values);

/// Both join `from` to `to` and stay within `bounds`, which must hold the ends.
Curve random_pchip(double from, double to, const Interval& bounds, Draws& draws);
Curve random_multisine(double from, double to, const Interval& bounds, Draws& draws);

/// The min-max analysis: how far the paths whose weight, kinetic term included, is within 1% of the
/// largest range from their ends.
class DominantRange {
 public:
  DominantRange(const Scene& scene, const Region& region, Draws& draws);

  [[nodiscard]] Interval around(Index coordinate, double from, double to) const;

 private:
  static constexpr Index anchors = 13;

  Region region_;
  /// Per anchor and coordinate.
  std::array<std::array<Interval, anchors>, 3> bounds_;
};

/// What the network sees of some paths, and what it should answer.
struct PathSet {
  Vector beta;
  Matrix mean;  ///< Of x less the region's centre; one column per path.
  Matrix mean_square;
  std::vector<std::size_t> scene;
  ComplexVector action;  ///< The integral of V.
};

/// Paths with uniform ends and times, a share of them multisines and the rest piecewise cubics.
PathSet draw_paths(const Scenes& scenes, const Region& region, const std::vector<DominantRange>& ranges,
                   Index count, double multisine_share, Draws& draws);

}  // namespace pathsum::expansion
