#pragma once

#include <cmath>
#include <vector>

#include "linalg/matrix.hpp"

namespace pathsum {

inline constexpr int max_surface_dimensions = 64;
inline constexpr std::size_t max_patches = 16;

/// A vector that needs no allocation.
using Point = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, max_surface_dimensions, 1>;

struct ValueAndSlope {
  double value;
  double slope;
};

/// Follows t near 0 and never exceeds `limit` in size. It parts from t only in the fifth order.
inline ValueAndSlope level_off(double t, double limit) {
  const double ratio = std::min(std::abs(t) / limit, 1e30);
  const double factor = 1.0 / std::sqrt(std::sqrt(1.0 + square(square(ratio))));
  return {std::copysign(limit * ratio * factor, t), factor * square(square(factor))};
}

/// The points x with |map (x - centre)| <= radius, where `map` gives its points unit covariance.
struct Ellipsoid {
  Vector centre;
  Matrix map;
  double radius = 0.0;
};

/// Where there were data: inside a box, inside an ellipsoid, and inside one of the patches if there are any.
struct Coverage {
  Vector low;
  Vector high;
  /// Its map defines the whitened coordinates.
  Ellipsoid hull;
  /// In whitened coordinates. They follow curved or separate clouds of points.
  std::vector<Ellipsoid> patches;

  [[nodiscard]] Matrix whitened(const Matrix& points) const {
    return hull.map * (points.colwise() - hull.centre);
  }
};

/// Covers every point; they come one per column, in random order.
/// Throws InputError if the points do not span all coordinates.
Coverage cover(const Matrix& points);

/// A point's relation to the data, and what is needed to differentiate through it.
class Placement {
 public:
  void place(const Coverage& coverage, const Point& x);

  /// Whitened. It is the point itself among the data, and otherwise a point close to their edge.
  [[nodiscard]] const Point& retracted() const { return retracted_; }
  /// The squared distance beyond the data, relative to their extent: exactly 0 among them.
  [[nodiscard]] double excess() const { return excess_; }

  /// The gradient by x of a function of retracted() and excess().
  [[nodiscard]] Point pull_back(const Coverage& coverage, const Point& by_retracted, double by_excess) const;

 private:
  Point clamp_to_box(const Coverage& coverage, const Point& x);
  void clamp_to_hull(double radius);
  void measure_patches(const std::vector<Ellipsoid>& patches);

  Point retracted_;
  double excess_ = 0.0;
  Point box_slopes_;
  Point whitened_;
  double shrinkage_ = 1.0;
  double radial_correction_ = 0.0;
  Point excess_by_x_;
  Point excess_by_whitened_;
};

}  // namespace pathsum
