#include "potential/rays.hpp"

#include <algorithm>
#include <limits>

namespace pathsum {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

double distance_to_wall(const System& system, const Vector& origin, const Vector& direction) {
  double nearest = infinity;
  for (Index i = 0; i < origin.size(); ++i) {
    if (direction[i] == 0.0) continue;
    const double wall = direction[i] > 0.0 ? system.high[i] : system.low[i];
    nearest = std::min(nearest, (wall - origin[i]) / direction[i]);
  }
  return nearest;
}

/// For each axis, whether V (or a wall) has stopped the particle at `trial` from the point.
/// Row 0 is the way down, row 1 the way up.
Eigen::Array<bool, 2, Eigen::Dynamic> is_held(const System& system, const Vector& point, double bottom,
                                              const Eigen::Array2Xd& trial, double beta) {
  const Index d = point.size();
  Matrix points = point.replicate(1, 2 * d);
  for (Index i = 0; i < d; ++i) {
    points(i, 2 * i) -= trial(0, i);
    points(i, 2 * i + 1) += trial(1, i);
  }
  const Matrix inside = system.clamped(points);
  const Vector values = system.values(inside);
  Eigen::Array<bool, 2, Eigen::Dynamic> held(2, d);
  for (Index p = 0; p < 2 * d; ++p) {
    const double width = trial(p % 2, p / 2);
    const double needed = std::max(0.125 / square(width), 0.5 / beta);
    held(p % 2, p / 2) = !(values[p] - bottom < needed) || inside(p / 2, p) != points(p / 2, p);
  }
  return held;
}

}  // namespace

Vector Ray::suppression(double energy, double beta) const {
  Vector exponent = Vector::Zero(size());
  double tunnelling = 0.0;
  double summit = 0.0;
  for (Index k = 1; k < size(); ++k) {
    const double last = std::max(value[k - 1] - energy, 0.0);
    const double here = std::isnan(value[k]) ? last : std::max(value[k] - energy, 0.0);
    tunnelling += (distance[k] - distance[k - 1]) * (std::sqrt(2.0 * last) + std::sqrt(2.0 * here));
    summit = std::max(summit, here);
    exponent[k] = summit > 0.0 ? std::min(tunnelling, beta * summit) : 0.0;
  }
  return exponent;
}

std::vector<Ray> cast_rays(const System& system, const Vector& origin, const Matrix& directions,
                           const RaySpan& span) {
  Vector ladder(span.samples);
  ladder << 0.0,
      Vector::LinSpaced(span.samples - 1, std::log(span.nearest), std::log(span.farthest)).array().exp();
  std::vector<Ray> rays;
  rays.reserve(directions.cols());
  for (const auto& direction : directions.colwise()) {
    Ray ray{.origin = origin, .direction = direction.stableNormalized()};
    const double wall = distance_to_wall(system, origin, ray.direction);
    const Index inside = std::max<Index>((ladder.array() < wall).count(), 1);
    ray.ends_at_wall = inside < span.samples;
    ray.distance = ladder.head(std::min(inside + 1, span.samples)).cwiseMin(wall);
    ray.value = system.values((ray.direction * ray.distance.transpose()).colwise() + origin);
    // V need not be defined on the wall itself.
    if (ray.ends_at_wall && !std::isfinite(ray.value[inside])) ray.value[inside] = ray.value[inside - 1];
    rays.push_back(std::move(ray));
  }
  return rays;
}

Matrix probing_directions(const Vector& widths, Index extra) {
  const Index d = widths.size();
  if (d == 1) extra = 0;
  Matrix directions = Matrix::Zero(d, 2 * d + extra);
  for (Index i = 0; i < d; ++i) {
    directions(i, 2 * i) = -1.0;
    directions(i, 2 * i + 1) = 1.0;
  }
  directions.rightCols(extra) = widths.asDiagonal() * normal_matrix(RandomKey{.stream = 1}, d, extra);
  return directions;
}

Vector natural_widths(const System& system, const Vector& point, double beta) {
  const double bottom = system.values(point)[0];
  // Walk outwards, so that a narrow barrier is not stepped over, then bisect the last step.
  constexpr double smallest = 1e-12;
  constexpr int walks = 42;
  Eigen::Array2Xd free = Eigen::Array2Xd::Constant(2, point.size(), smallest);
  for (int walk = 0; walk < walks; ++walk) {
    const auto held = is_held(system, point, bottom, 4.0 * free, beta);
    if (held.all()) break;
    free = held.select(free, 4.0 * free);
  }
  for (const double factor : {2.0, 1.414, 1.189, 1.091}) {
    free = is_held(system, point, bottom, factor * free, beta).select(free, factor * free);
  }
  // One side may be a wall right at the point, or open; the other side then sets the scale.
  const Eigen::ArrayXd narrow = free.colwise().minCoeff().transpose();
  const Eigen::ArrayXd wide = free.colwise().maxCoeff().transpose();
  const Eigen::ArrayXd room = (system.high - point).cwiseMin(point - system.low).array();
  const Eigen::ArrayXd typical =
      (room < 2.0 * narrow).select(0.5 * (narrow + wide), (narrow * wide).sqrt().min(3.0 * narrow));
  return (1.04 * typical).min(0.2 * (system.high - system.low).array());
}

Matrix normal_matrix(const RandomKey& key, Index rows, Index columns) {
  const std::vector<float> values = normals(key, rows * columns);
  return Eigen::Map<const Eigen::MatrixXf>(values.data(), rows, columns).cast<double>();
}

}  // namespace pathsum
