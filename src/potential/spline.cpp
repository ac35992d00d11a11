#include "potential/spline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pathsum {
namespace {

constexpr std::size_t quintic_points = 6;

}  // namespace

SplinePotential::SplinePotential(const Curve& curve, Rule rule) : rule_(rule) {
  if (curve.x.size() != curve.value.size()) {
    throw InputError(
        fmt::format("The curve has {} positions but {} values.", curve.x.size(), curve.value.size()));
  }
  std::vector<Point> points(curve.x.size());
  for (std::size_t p = 0; p < points.size(); ++p) {
    points[p] = {curve.x[p], curve.value[p]};
    if (!std::isfinite(curve.x[p] + curve.value[p]))
      throw InputError(fmt::format("Point {} of the curve is not finite.", p + 1));
  }
  if (!std::ranges::is_sorted(points)) std::ranges::sort(points);
  points.erase(std::unique(points.begin(), points.end()), points.end());
  for (const auto& [x, value] : points) {
    if (!x_.empty() && x == x_.back())
      throw InputError(fmt::format("The table gives two values at {}: {} and {}.", x, value_.back(), value));
    x_.push_back(x);
    value_.push_back(value);
  }
  if (x_.size() < quintic_points)
    throw InputError(fmt::format("The table is too coarse: it has {} points, and a curve needs at least {}.",
                                 x_.size(), quintic_points));
  find_curvatures();
}

/// Not-a-knot ends: the third derivative is continuous at the second and the last but one point.
void SplinePotential::find_curvatures() {
  const std::size_t last = x_.size() - 1;
  const auto step = [&](std::size_t i) { return x_[i + 1] - x_[i]; };
  const auto slope = [&](std::size_t i) { return (value_[i + 1] - value_[i]) / step(i); };
  const double first_ratio = step(0) / step(1);
  const double last_ratio = step(last - 1) / step(last - 2);
  std::vector<double> upper(x_.size());
  curvature_.assign(x_.size(), 0.0);
  for (std::size_t i = 1; i < last; ++i) {
    double below = step(i - 1);
    double diagonal = 2.0 * (step(i - 1) + step(i));
    upper[i] = step(i);
    if (i == 1) {
      diagonal += below * (1.0 + first_ratio);
      upper[i] -= below * first_ratio;
    } else if (i + 1 == last) {
      diagonal += upper[i] * (1.0 + last_ratio);
      below -= upper[i] * last_ratio;
    }
    diagonal -= below * upper[i - 1];
    upper[i] /= diagonal;
    curvature_[i] = (6.0 * (slope(i) - slope(i - 1)) - below * curvature_[i - 1]) / diagonal;
  }
  for (std::size_t i = last - 2; i > 0; --i) curvature_[i] -= upper[i] * curvature_[i + 1];
  curvature_[0] = curvature_[1] + first_ratio * (curvature_[1] - curvature_[2]);
  curvature_[last] = curvature_[last - 1] + last_ratio * (curvature_[last - 1] - curvature_[last - 2]);
}

SplinePotential::Point SplinePotential::on_spline(std::size_t i, double x) const {
  const double step = x_[i + 1] - x_[i];
  const double t = x - x_[i];
  const double jerk = (curvature_[i + 1] - curvature_[i]) / step;
  const double slope =
      (value_[i + 1] - value_[i]) / step - step * (2.0 * curvature_[i] + curvature_[i + 1]) / 6.0;
  return {value_[i] + t * (slope + t * (curvature_[i] / 2.0 + t * jerk / 6.0)),
          slope + t * (curvature_[i] + t * jerk / 2.0)};
}

/// Neville's scheme, carrying the slope along.
SplinePotential::Point SplinePotential::on_quintic(std::size_t interval, double x) const {
  const std::size_t first =
      std::min(interval - std::min<std::size_t>(interval, 2), x_.size() - quintic_points);
  std::array<Point, quintic_points> parts{};
  for (std::size_t p = 0; p < quintic_points; ++p) parts[p] = {value_[first + p], 0.0};
  for (std::size_t span = 1; span < quintic_points; ++span) {
    for (std::size_t p = 0; p + span < quintic_points; ++p) {
      const double width = x_[first + p + span] - x_[first + p];
      const double share = (x - x_[first + p]) / width;
      const double rise = parts[p + 1][0] - parts[p][0];
      parts[p] = {parts[p][0] + share * rise,
                  parts[p][1] + share * (parts[p + 1][1] - parts[p][1]) + rise / width};
    }
  }
  return parts[0];
}

SplinePotential::Point SplinePotential::beyond(double x) const {
  const bool is_above = x > x_.back();
  const std::size_t end = is_above ? x_.size() - 1 : 0;
  const std::size_t interval = is_above ? end - 1 : 0;
  const double side = is_above ? 1.0 : -1.0;
  const double distance = side * (x - x_[end]);
  const double slope = side * on_spline(interval, x_[end])[1];
  const double curvature = 0.5 * (curvature_[interval] + curvature_[interval + 1]);
  const double width = x_.back() - x_.front();
  // Rounding in a flat tail can look like a rise, so a wall must be a sizeable one.
  const double height =
      std::abs(value_[end] - value_[x_.size() / 2]) + std::abs(value_.back() - value_.front());
  if (slope * width > 0.05 * height && curvature * width > -0.1 * slope) {
    const double bend = std::max(curvature, 0.0);
    return {value_[end] + distance * (slope + 0.5 * bend * distance), side * (slope + bend * distance)};
  }
  const double range =
      slope * curvature < 0.0 ? std::min(-slope / curvature, width) : x_[interval + 1] - x_[interval];
  return {value_[end] - slope * range * std::expm1(-distance / range),
          side * slope * std::exp(-distance / range)};
}

void SplinePotential::evaluate(const PotentialBatch& batch) const {
  for (std::size_t p = 0; p < batch.points; ++p) {
    const double x = batch.x[0][p];
    Point point{};
    if (x >= x_.front() && x <= x_.back()) {
      const auto interval =
          static_cast<std::size_t>(std::upper_bound(x_.begin(), x_.end() - 1, x) - x_.begin()) - 1;
      point = rule_ == Rule::cubic_spline ? on_spline(interval, x) : on_quintic(interval, x);
    } else {
      point = beyond(x);
    }
    batch.value[0][p] = point[0];
    if (batch.gradient[0]) batch.gradient[0][0][p] = point[1];
  }
}

}  // namespace pathsum
