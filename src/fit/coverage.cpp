#include "fit/coverage.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <utility>

#include "linalg/lapack.hpp"
#include "pathsum/problem.hpp"

namespace pathsum {
namespace {

/// How far beyond the data the fit is still evaluated, relative to their extent.
constexpr double overhang = 0.08;
/// Of the smooth minimum over the patches.
constexpr double sharpness = 24.0;
constexpr Index max_clustered_points = 4000;
constexpr int clustering_rounds = 20;

/// `blur` is added to the covariance.
std::optional<Ellipsoid> enclose(const Matrix& points, const Matrix& blur) {
  const Vector centre = points.rowwise().mean();
  const Matrix offsets = points.colwise() - centre;
  const Matrix covariance = offsets * offsets.transpose() / static_cast<double>(points.cols()) + blur;
  const std::optional<Matrix> factor = cholesky(covariance);
  if (!factor || !(factor->diagonal().array() > 1e-6 * covariance.diagonal().array().sqrt()).all()) {
    return std::nullopt;
  }
  Matrix map = Matrix::Identity(points.rows(), points.rows());
  factor->triangularView<Eigen::Lower>().solveInPlace(map);
  const double radius = (map * offsets).colwise().norm().maxCoeff();
  return Ellipsoid{centre, map, radius};
}

Vector squared_distances(const Matrix& points, const Vector& from) {
  return (points.colwise() - from).colwise().squaredNorm();
}

/// The median squared distance from a point to the nearest different one.
double squared_spacing(const Matrix& points) {
  std::vector<double> nearest;
  for (Index p = 0; p < points.cols(); p += 1 + points.cols() / 128) {
    const Eigen::ArrayXd distances = squared_distances(points, points.col(p));
    nearest.push_back((distances > 0.0).select(distances, distances.maxCoeff()).minCoeff());
  }
  std::ranges::sort(nearest);
  return nearest[nearest.size() / 2];
}

std::vector<std::vector<Index>> members_of(const Matrix& centres, const Matrix& points) {
  std::vector<std::vector<Index>> members(centres.cols());
  for (Index p = 0; p < points.cols(); ++p) {
    Index nearest = 0;
    (centres.colwise() - points.col(p)).colwise().squaredNorm().minCoeff(&nearest);
    members[nearest].push_back(p);
  }
  return members;
}

/// Lloyd's k-means, started from points that are far from each other.
Matrix cluster_centres(const Matrix& points, Index count) {
  Matrix centres(points.rows(), count);
  Vector distances = points.colwise().squaredNorm();
  for (Index k = 0; k < count; ++k) {
    Index farthest = 0;
    distances.maxCoeff(&farthest);
    centres.col(k) = points.col(farthest);
    const Vector to_new = squared_distances(points, centres.col(k));
    distances = k == 0 ? to_new : distances.cwiseMin(to_new);
  }
  for (int round = 0; round < clustering_rounds; ++round) {
    Index k = 0;
    for (const std::vector<Index>& members : members_of(centres, points)) {
      if (!members.empty()) centres.col(k) = points(Eigen::indexing::all, members).rowwise().mean();
      ++k;
    }
  }
  return centres;
}

/// For each coordinate, the median gap between its different values: the spacing, if they form a grid.
Vector line_spacings(const Matrix& points) {
  Vector spacings(points.rows());
  for (Index i = 0; i < points.rows(); ++i) {
    std::vector<double> values(points.row(i).begin(), points.row(i).end());
    std::ranges::sort(values);
    const double rounding = 1e-6 * (values.back() - values.front());
    std::vector<double> gaps;
    for (std::size_t p = 1; p < values.size(); ++p) {
      if (values[p] - values[p - 1] > rounding) gaps.push_back(values[p] - values[p - 1]);
    }
    std::ranges::sort(gaps);
    spacings[i] = gaps.empty() ? 0.0 : gaps[gaps.size() / 2];
  }
  return spacings;
}

/// The share of midpoints between two points that no patch holds. It is 0 for a convex cloud.
double hollowness(const std::vector<Ellipsoid>& patches, const Matrix& points) {
  const Index pairs = points.cols() / 2;
  const Matrix midpoints = 0.5 * (points.leftCols(pairs) + points.rightCols(pairs));
  Vector distances = Vector::Constant(pairs, std::numeric_limits<double>::infinity());
  for (const Ellipsoid& patch : patches) {
    const Vector to_patch =
        (patch.map * (midpoints.colwise() - patch.centre)).colwise().norm() / patch.radius;
    distances = distances.cwiseMin(to_patch);
  }
  return static_cast<double>((distances.array() > 1.0).count()) / static_cast<double>(pairs);
}

/// None, unless the cloud has hollows. Then the fewest that leave most of them out.
std::vector<Ellipsoid> find_patches(const Matrix& points, const Matrix& grid_cell) {
  constexpr double least_hollowness = 0.03;
  constexpr double worthwhile_gain = 1.15;
  const Index dimensions = points.rows();
  const Matrix sample = points.leftCols(std::min(points.cols(), max_clustered_points));
  // Neighbouring patches must overlap, even if each holds only one line of a grid.
  Matrix blur = 0.5 * grid_cell * grid_cell.transpose();
  blur.diagonal().array() += squared_spacing(sample) / static_cast<double>(dimensions);
  std::vector<Ellipsoid> best;
  double to_beat = least_hollowness;
  const Index most = std::min(static_cast<Index>(max_patches), sample.cols() / (5 * dimensions * dimensions));
  for (Index count = 2; count <= most; count *= 2) {
    std::vector<Ellipsoid> patches;
    for (const std::vector<Index>& members : members_of(cluster_centres(sample, count), points)) {
      if (members.empty()) continue;
      std::optional<Ellipsoid> patch = enclose(points(Eigen::indexing::all, members), blur);
      if (!patch) return best;
      patch->radius = std::hypot(patch->radius, 1.0);  // room beside the outermost point too
      patches.push_back(std::move(*patch));
    }
    if (const double found = hollowness(patches, sample); found > to_beat) {
      to_beat = worthwhile_gain * found;
      best = std::move(patches);
    }
  }
  return best;
}

}  // namespace

Coverage cover(const Matrix& points) {
  const std::optional<Ellipsoid> hull = enclose(points, Matrix::Zero(points.rows(), points.rows()));
  Coverage coverage{points.rowwise().minCoeff(), points.rowwise().maxCoeff()};
  if (!hull || !(coverage.low.array() < coverage.high.array()).all()) {
    throw InputError(
        "The inputs of a surface must vary independently, but one is constant or a linear combination of the "
        "others; leave it out of --inputs.");
  }
  coverage.hull = *hull;
  coverage.patches = find_patches(coverage.whitened(points), hull->map * line_spacings(points).asDiagonal());
  return coverage;
}

void Placement::place(const Coverage& coverage, const Point& x) {
  excess_ = 0.0;
  const Point offset = clamp_to_box(coverage, x) - coverage.hull.centre;
  whitened_ = coverage.hull.map.lazyProduct(offset);
  clamp_to_hull(coverage.hull.radius);
  if (!coverage.patches.empty()) measure_patches(coverage.patches);
}

Point Placement::clamp_to_box(const Coverage& coverage, const Point& x) {
  Point clamped = x;
  box_slopes_.setOnes(x.size());
  excess_by_x_.setZero(x.size());
  for (Index i = 0; i < x.size(); ++i) {
    const double edge = std::clamp(x[i], coverage.low[i], coverage.high[i]);
    if (edge == x[i]) continue;
    const double half_width = 0.5 * (coverage.high[i] - coverage.low[i]);
    const double beyond = (x[i] - edge) / half_width;
    const auto [kept, slope] = level_off(beyond, overhang);
    clamped[i] = edge + half_width * kept;
    box_slopes_[i] = slope;
    excess_ += square(beyond);
    excess_by_x_[i] = 2.0 * beyond / half_width;
  }
  return clamped;
}

void Placement::clamp_to_hull(double radius) {
  const double length = whitened_.norm();
  const double beyond = length / radius - 1.0;
  shrinkage_ = 1.0;
  radial_correction_ = 0.0;
  excess_by_whitened_.setZero(whitened_.size());
  if (beyond > 0.0) {
    const auto [kept, slope] = level_off(beyond, overhang);
    shrinkage_ = (1.0 + kept) / (1.0 + beyond);
    radial_correction_ = (slope - shrinkage_) / square(length);
    excess_ += square(beyond);
    excess_by_whitened_ = 2.0 * beyond / (radius * length) * whitened_;
  }
  retracted_ = shrinkage_ * whitened_;
}

void Placement::measure_patches(const std::vector<Ellipsoid>& patches) {
  const auto mapped = [&](const Ellipsoid& patch) -> Point {
    const Point offset = (whitened_ - patch.centre) / patch.radius;
    return patch.map.lazyProduct(offset);
  };
  std::array<double, max_patches> distances{};
  double nearest = std::numeric_limits<double>::infinity();
  for (std::size_t k = 0; k < patches.size(); ++k) {
    distances[k] = mapped(patches[k]).norm();
    if (distances[k] <= 1.0) return;
    nearest = std::min(nearest, distances[k]);
  }
  double total = 0.0;
  Point direction = Point::Zero(whitened_.size());
  for (std::size_t k = 0; k < patches.size(); ++k) {
    const double share = std::exp(sharpness * (nearest - distances[k]));
    const Point outward = share / (distances[k] * patches[k].radius) * mapped(patches[k]);
    total += share;
    direction += patches[k].map.transpose().lazyProduct(outward);
  }
  const double beyond = nearest - std::log(total) / sharpness - 1.0;
  if (beyond <= 0.0) return;
  // A thin patch would otherwise build a wall far steeper than the hull's.
  const auto [kept, slope] = level_off(0.5 * beyond, 0.5);
  excess_ += square(kept);
  excess_by_whitened_ += kept * slope / total * direction;
}

Point Placement::pull_back(const Coverage& coverage, const Point& by_retracted, double by_excess) const {
  const double radial = radial_correction_ * whitened_.dot(by_retracted);
  const Point by_whitened = shrinkage_ * by_retracted + radial * whitened_ + by_excess * excess_by_whitened_;
  const Point by_clamped = coverage.hull.map.transpose().lazyProduct(by_whitened);
  return box_slopes_.cwiseProduct(by_clamped) + by_excess * excess_by_x_;
}

}  // namespace pathsum
