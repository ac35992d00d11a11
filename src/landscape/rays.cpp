#include "landscape/rays.hpp"

#include <algorithm>
#include <limits>
#include <utility>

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

/// Distances from a point along each axis, which grow until V or a wall would stop a particle there.
class Clearance {
 public:
  Clearance(const System& system, const Vector& point, double beta)
      : system_(system), point_(point), bottom_(system.values(point)[0]), thermal_(0.5 / beta) {}

  /// Each distance takes up to `steps` steps by `factor`. Returns whether any took them all.
  bool grow(Eigen::Array2Xd& free, double factor, Index steps) const {
    Matrix coordinates(2 * steps, point_.size());
    for (Index p = 0; p < free.size(); ++p) {
      const Index i = p / 2;
      double move = p % 2 == 0 ? -free(p) : free(p);
      for (Index step = 0; step < steps; ++step) {
        move *= factor;
        coordinates(p * steps + step) = std::clamp(point_[i] + move, system_.low[i], system_.high[i]);
      }
    }
    const Matrix values = system_.values_on_axes(point_, coordinates);
    bool is_open = false;
    for (Index p = 0; p < free.size(); ++p) {
      Index step = 0;
      for (; step < steps; ++step) {
        const double at = coordinates(p * steps + step);
        const double needed = std::max(0.125 / square(factor * free(p)), thermal_);
        const bool is_past_wall = at == (p % 2 == 0 ? system_.low : system_.high)[p / 2];
        if (is_past_wall || !(values(p * steps + step) - bottom_ < needed)) break;
        free(p) *= factor;
      }
      is_open = is_open || step == steps;
    }
    return is_open;
  }

 private:
  const System& system_;
  const Vector& point_;
  double bottom_;
  double thermal_;
};

}  // namespace

Vector Ray::suppression(double energy, double beta, double limit) const {
  Vector exponent = Vector::Zero(size());
  double tunnelling = 0.0;
  double summit = 0.0;
  double last = std::sqrt(2.0 * std::max(value[0] - energy, 0.0));
  for (Index k = 1; k < size(); ++k) {
    const double height = std::isnan(value[k]) ? 0.5 * square(last) : std::max(value[k] - energy, 0.0);
    const double here = std::sqrt(2.0 * height);
    tunnelling += (distance[k] - distance[k - 1]) * (std::exchange(last, here) + here);
    summit = std::max(summit, height);
    exponent[k] = summit > 0.0 ? std::min(tunnelling, beta * summit) : 0.0;
    if (exponent[k] >= limit) return exponent.head(k + 1);
  }
  return exponent;
}

std::vector<Ray> cast_rays(const System& system, const Vector& origin, const Matrix& directions,
                           const RaySpan& span) {
  const double ratio = std::pow(span.farthest / span.nearest, 1.0 / static_cast<double>(span.samples - 2));
  Vector ladder(span.samples);
  ladder.head(2) << 0.0, span.nearest;
  // Each pass doubles the rungs.
  double leap = ratio;
  for (Index known = 1; known + 1 < span.samples; known *= 2, leap *= leap) {
    const Index count = std::min(known, span.samples - 1 - known);
    ladder.segment(1 + known, count) = leap * ladder.segment(1, count);
  }
  Matrix units = directions;
  Matrix distances(span.samples, directions.cols());
  Vector walls(directions.cols());
  std::vector<Ray> rays(directions.cols());
  for (Index r = 0; r < units.cols(); ++r) {
    units.col(r).stableNormalize();
    rays[r] = {.origin = origin, .direction = units.col(r)};
    walls[r] = distance_to_wall(system, origin, rays[r].direction);
    distances.col(r) = ladder.cwiseMin(walls[r]);
  }
  const Matrix values = system.values_along(origin, units, distances);
  for (Index r = 0; r < units.cols(); ++r) {
    Ray& ray = rays[r];
    const Index inside =
        std::max<Index>(std::lower_bound(ladder.begin(), ladder.end(), walls[r]) - ladder.begin(), 1);
    ray.ends_at_wall = inside < span.samples;
    ray.distance = distances.col(r).head(std::min(inside + 1, span.samples));
    ray.value = values.col(r).head(ray.size());
    // V need not be defined on the wall itself.
    if (ray.ends_at_wall && !std::isfinite(ray.value[inside])) ray.value[inside] = ray.value[inside - 1];
  }
  return rays;
}

std::vector<Ray> cast_rays(const System& system, const Vector& origin, const Matrix& directions,
                           const RaySpan& span, const Reach& reach) {
  constexpr Index near_samples = column_block;
  const double share = (near_samples - 2.0) / static_cast<double>(span.samples - 2);
  const RaySpan near{span.nearest, span.nearest * std::pow(span.farthest / span.nearest, share),
                     near_samples};
  std::vector<Ray> rays = cast_rays(system, origin, directions, near);
  std::vector<Index> unfinished;
  for (Index r = 0; r < std::ssize(rays); ++r) {
    if (rays[r].suppression(reach.energy, reach.beta, reach.exponent).size() + 3 > rays[r].size())
      unfinished.push_back(r);
  }
  if (unfinished.empty()) return rays;
  std::vector<Ray> whole = cast_rays(system, origin, directions(Eigen::indexing::all, unfinished), span);
  for (std::size_t n = 0; n < whole.size(); ++n) rays[unfinished[n]] = std::move(whole[n]);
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
  if (extra > 0)
    directions.rightCols(extra) = widths.asDiagonal() * normal_matrix(RandomKey{.stream = 1}, d, extra);
  return directions;
}

Vector natural_widths(const System& system, const Vector& point, double beta, double nearest) {
  const Clearance clearance(system, point, beta);
  // Walk outwards, so that a narrow barrier is not stepped over, then bisect the last step.
  constexpr double farthest = 1e13;
  const Index steps = std::max<Index>(1, Index{column_block} / (2 * point.size()));
  Eigen::Array2Xd free = Eigen::Array2Xd::Constant(2, point.size(), nearest);
  while (clearance.grow(free, 4.0, steps) && free.maxCoeff() < farthest) {
  }
  if (nearest > narrowest_width && free.minCoeff() == nearest) return natural_widths(system, point, beta);
  free = free.min(farthest);
  for (const double factor : {2.0, 1.414, 1.189, 1.091}) clearance.grow(free, factor, 1);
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
