#include "fit/energy_floor.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace pathsum {
namespace {

/// The bowl rises by this share of what the data allow, since V may be lower between them.
constexpr double caution = 0.6;
constexpr int slack_candidates = 20;

/// About max(t, 0), with two continuous derivatives.
ValueAndSlope hinge(double t) {
  if (t <= 0.0) return {0.0, 0.0};
  const double share = square(t) / (square(t) + 1.0);
  return {t * share, share * (3.0 - 2.0 * share)};
}

/// By rising energy.
std::vector<Index> lowest_points(const Vector& energies) {
  std::vector<Index> order(energies.size());
  std::iota(order.begin(), order.end(), 0);
  const Index count = std::clamp<Index>(energies.size() / 20, 3, 500);
  std::ranges::partial_sort(order, order.begin() + count, {},
                            [&](Index p) { return std::pair(energies[p], p); });
  order.resize(count);
  return order;
}

/// How far the true minimum may lie below the lowest point. In a harmonic well the k-th lowest of many
/// points lies above the minimum in proportion to k^(2 / d), so in many dimensions none comes close.
double unseen_depth(const Vector& energies, Index dimensions) {
  const std::vector<Index> lowest = lowest_points(energies);
  const double rise = energies[lowest.back()] - energies[lowest.front()];
  const double growth = std::pow(static_cast<double>(lowest.size()), 2.0 / static_cast<double>(dimensions));
  return rise * (2.0 / (growth - 1.0) + 0.05);
}

}  // namespace

ValueAndSlope EnergyFloor::height(double squared_distance) const {
  const auto [value, slope] = hinge(squared_distance - slack);
  return {bottom + stiffness * value, stiffness * slope};
}

Vector lowest_place(const Matrix& points, const Vector& energies) {
  return points(Eigen::indexing::all, lowest_points(energies)).rowwise().mean();
}

EnergyFloor floor_under(const Matrix& points, const Vector& energies, double lowest_fit, double fit_error) {
  const double least = energies.minCoeff();
  const double margin = 4.0 * fit_error + 1e-3 * (energies.mean() - least);
  const double bottom =
      std::min(least - unseen_depth(energies, points.rows()), lowest_fit - 0.25 * (least - lowest_fit)) -
      margin;
  EnergyFloor floor{
      .centre = lowest_place(points, energies), .bottom = bottom, .softness = 0.25 * (least - bottom)};

  const Vector distances = (points.colwise() - floor.centre).colwise().squaredNorm();
  double best_mean_height = 0.0;
  for (int candidate = 0; candidate < slack_candidates; ++candidate) {
    const double slack = distances.maxCoeff() * square(candidate / double{slack_candidates});
    double stiffness = std::numeric_limits<double>::infinity();
    double total_rise = 0.0;
    for (Index p = 0; p < distances.size(); ++p) {
      const double rise = hinge(distances[p] - slack).value;
      if (rise > 0.0) stiffness = std::min(stiffness, caution * (energies[p] - bottom) / rise);
      total_rise += rise;
    }
    if (total_rise > 0.0 && stiffness * total_rise > best_mean_height) {
      best_mean_height = stiffness * total_rise;
      floor.stiffness = stiffness;
      floor.slack = slack;
    }
  }
  return floor;
}

}  // namespace pathsum
