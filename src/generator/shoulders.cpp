#include "generator/shoulders.hpp"

#include <algorithm>

#include "harmonic/oscillator.hpp"
#include "linalg/lapack.hpp"
#include "potential/rays.hpp"

namespace pathsum {
namespace {

// In units of a well's thermal width: where its stratum ends, and where its guide has died out.
constexpr double border = 3.0;
constexpr double out_of_reach = 5.0;
/// A tail that dies within this is one that training stretches the well's guide to fit.
constexpr double shortest_shoulder = 1.7;
constexpr std::size_t max_shoulders = 16;

struct Shoulder {
  const Guide* home = nullptr;
  Vector origin;
  Vector direction;
  double width = 0.0;            ///< Of the well.
  double unreached_share = 0.0;  ///< Of Z, classically.
  double mean = 0.0;             ///< Of the distance from the origin, beyond the border.
  double variance = 0.0;
};

/// Looks outwards from the guide's outermost well. `lowest` is the level of the lowest well of all.
Shoulder look_along(const System& system, const Guide& home, Index axis, const Vector& direction, double beta,
                    double lowest) {
  const Well& well =
      *std::ranges::max_element(home.wells, {}, [&](const Well& w) { return w.at.dot(direction); });
  const double frequency = home.quickness[axis];
  const double width =
      home.is_broad ? std::sqrt(oscillator::thermal_variance(frequency, beta)) : home.spread[axis];
  const Ray ray = cast_rays(system, well.at, direction, {width, 1e3 * width, 64})[0];
  const double log_well = 0.5 * std::log(2.0 * std::numbers::pi * beta) +
                          oscillator::log_partition(frequency, beta) + beta * (well.level() - lowest);
  Shoulder shoulder{&home, well.at, direction, width};
  Eigen::Array3d moments = Eigen::Array3d::Zero();
  double overhang = 0.0;
  for (Index n = 1; n < ray.size() && !std::isnan(ray.value[n]); ++n) {
    const double distance = ray.distance[n];
    if (distance < border * width) continue;
    // Ground that is clearly lower belongs to another well.
    if (beta * (ray.value.head(n).maxCoeff() - ray.value[n]) > 1.0) break;
    const double share =
        (distance - ray.distance[n - 1]) * std::exp(-beta * (ray.value[n] - ray.value[0]) - log_well);
    if (distance > out_of_reach * width) shoulder.unreached_share += share;
    overhang += share * std::max(distance / width - out_of_reach, 0.0);
    moments += share * Eigen::Array3d(1.0, distance, square(distance));
  }
  if (overhang < shortest_shoulder * shoulder.unreached_share) shoulder.unreached_share = 0.0;
  shoulder.mean = moments[1] / moments[0];
  shoulder.variance = moments[2] / moments[0] - square(shoulder.mean);
  return shoulder;
}

/// The well's guide, moved out to the shoulder and softened in its direction.
Guide guide_on(const System& system, const Shoulder& shoulder, double beta) {
  const Reference& home = shoulder.home->reference;
  const Matrix along = shoulder.direction * shoulder.direction.transpose();
  const Matrix across = Matrix::Identity(along.rows(), along.cols()) - along;
  const double frequency = oscillator::frequency_for_variance(2.0 * shoulder.variance + beta / 12.0, beta);
  Eigensystem<double> modes =
      diagonalise(Matrix(across * home.stiffness() * across + square(frequency) * along));
  const Vector centre = shoulder.origin + shoulder.mean * shoulder.direction;
  const double energy = system.values(centre)[0];
  Guide guide{
      .reference = {centre, std::move(modes.vectors), modes.values.cwiseSqrt(), energy, home.local_axes},
      .wells = {{centre, energy, shoulder.home->wells[0].widths}}};
  set_scales(guide, system, centre, beta);
  return guide;
}

}  // namespace

void add_shoulders(const System& system, double beta, double tolerance, Strata& strata) {
  const Index d = system.dimensions();
  std::vector<Shoulder> shoulders;
  Vector share_by_axis = Vector::Zero(d);
  for (const std::vector<Guide>& guides : strata.guides) {
    const Matrix axes = guides[0].reference.to_local(Matrix::Identity(d, d)).transpose();
    for (Index r = 0; r < 2 * d; ++r) {
      shoulders.push_back(look_along(system, guides[0], r / 2, (r % 2 == 0 ? -1.0 : 1.0) * axes.col(r / 2),
                                     beta, strata.guides[0][0].wells[0].level()));
      share_by_axis[r / 2] += shoulders.back().unreached_share;
    }
  }
  std::ranges::stable_sort(shoulders, std::greater(), &Shoulder::unreached_share);
  double left = share_by_axis.sum();
  std::vector<Guide> added;
  for (const Shoulder& shoulder : shoulders) {
    if (!(left > 0.1 * tolerance) || added.size() == max_shoulders) break;
    left -= shoulder.unreached_share;
    strata.landmarks.conservativeResize(d, strata.landmarks.cols() + 1);
    strata.landmarks.rightCols(1) = shoulder.origin + 2.0 * border * shoulder.width * shoulder.direction;
    strata.owners.push_back(strata.guides.size() + added.size());
    added.push_back(guide_on(system, shoulder, beta));
  }
  for (Guide& guide : added) strata.guides.push_back({std::move(guide)});
  // No stratum follows a path that is out on two shoulders at once.
  const double on_two = 0.5 * (square(share_by_axis.sum()) - share_by_axis.squaredNorm());
  strata.misses_shoulders = left + on_two > 0.5 * tolerance;
}

}  // namespace pathsum
