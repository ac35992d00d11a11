#include "grid/resolution.hpp"

#include <algorithm>
#include <limits>
#include <numbers>
#include <set>

#include "harmonic/oscillator.hpp"
#include "landscape/outskirts.hpp"
#include "landscape/rays.hpp"

namespace pathsum {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Beyond this size, a first resolution does not aim at more digits than the tolerance.
constexpr Index cheap_size = 170;

/// `guess` makes a resolution from -ln of the weight that it may leave out. That errs low, since the next
/// resolution is aimed by the strain.
template <class Guess>
Resolution first_resolution(const Study& study, double scale, Guess guess) {
  const auto aimed_at = [&](double share) {
    return guess(std::clamp(1.5 - 0.75 * std::log(share), 7.0, 32.0));
  };
  if (!study.options.tolerance && study.system.dimensions() == 1) {
    Resolution fine = aimed_at(full_accuracy);
    if (fine.mesh().size() <= cheap_size) return fine;
  }
  return aimed_at(study.tolerance / scale);
}

Resolution empty_resolution(Index d) {
  return {Vector::Constant(d, infinity), Vector::Constant(d, -infinity), Vector::Zero(d)};
}

struct Tail {
  double energy = 0.0;
  double beta = infinity;
  double exponent = 0.0;
  double farthest = infinity;
};

/// Widens the box to where the density around `centre` has fallen by the tail's exponent.
void include_tails(const System& system, const Vector& centre, const Vector& widths, const Tail& tail,
                   Resolution& resolution) {
  const RaySpan span{0.3 * widths.minCoeff(), std::min(1e5 * widths.maxCoeff(), tail.farthest), 160};
  const Matrix directions = probing_directions(widths, 12 * (widths.size() - 1));
  for (const Ray& ray :
       cast_rays(system, centre, directions, span, {tail.energy, tail.beta, tail.exponent})) {
    const Vector suppression = ray.suppression(tail.energy, tail.beta, tail.exponent);
    Index end = 0;
    while (end + 1 < ray.size() && suppression[end] < tail.exponent && !std::isnan(ray.value[end + 1])) ++end;
    // Along an open valley the refinement has to find the extent.
    const bool is_open = end + 1 == ray.size() && !ray.ends_at_wall && tail.farthest == infinity;
    const Vector edge = is_open ? centre + 8.0 * widths.cwiseProduct(ray.direction) : ray.point(end);
    resolution.low = resolution.low.cwiseMin(edge);
    resolution.high = resolution.high.cwiseMax(edge);
  }
}

/// Widens the box over whatever else holds more than exp(-exponent) of Z.
void include_outskirts(const Study& study, double beta, double exponent, Resolution& resolution) {
  const Well& best = study.landscape.wells.front();
  double log_z = -beta * best.energy;
  for (const double width : best.widths) log_z += oscillator::log_partition(0.5 / square(width), beta);
  const Outskirts outside =
      outskirts_of(study.system, study.landscape, resolution.low, resolution.high, beta, log_z - exponent);
  for (const auto& point : outside.points.colwise()) {
    resolution.low = resolution.low.cwiseMin(point);
    resolution.high = resolution.high.cwiseMax(point);
  }
}

Resolution around_wells(const Study& study, double beta, int levels, double exponent) {
  const System& system = study.system;
  const Index d = system.dimensions();
  const Well& best = study.landscape.wells.front();
  const double frequency = 2.0 * best.zero_point_energy() / static_cast<double>(d);
  const double levels_per_axis =
      std::pow(std::tgamma(static_cast<double>(d + 1)) * (levels - 1), 1.0 / static_cast<double>(d)) + 1.0;
  const double excitation = frequency * (levels_per_axis - 1.0);
  const double energy = best.energy + 0.5 * frequency + excitation;
  Resolution resolution = empty_resolution(d);
  // A well matters to the levels if it reaches below them.
  for (const Well& well :
       study.landscape.relevant_wells(std::min(0.6 * beta, 12.0 / (excitation + 0.5 * frequency)))) {
    include_tails(system, well.at, well.widths, {energy, beta, exponent}, resolution);
    const Eigen::ArrayXd local = 0.5 * well.widths.array().square().inverse();
    const Eigen::ArrayXd spread = local / (0.5 * std::min(beta, 1e300) * local).min(20.0).tanh();
    const Vector momentum = (exponent * (1.15 * spread + 0.35 * local) + 2.6 * excitation).sqrt();
    resolution.momentum = resolution.momentum.cwiseMax(momentum);
    const double reach = std::max(exponent / beta + excitation, 0.0) + 0.5 * exponent * local.maxCoeff();
    resolution.cut = std::max(resolution.cut, well.zero_point_energy() + reach);
  }
  if (beta < infinity && !system.traits().is_complex) include_outskirts(study, beta, exponent, resolution);
  resolution.momentum = resolution.momentum.cwiseMax((8.0 + 4.0 * levels_per_axis) *
                                                     (resolution.high - resolution.low).cwiseInverse());
  return resolution;
}

Resolution around_ends(const Study& study, const std::vector<Ends>& points, double exponent) {
  const System& system = study.system;
  Resolution resolution = empty_resolution(system.dimensions());
  const Matrix all_ends = as_columns(points);
  double longest = 0.0;
  double shortest = infinity;
  for (const Ends& ends : points) {
    shortest = std::min(shortest, ends.beta);
    longest = std::max(longest, ends.beta);
    const auto needed =
        (ends.to - ends.from).cwiseAbs().array() / ends.beta + std::sqrt(2.5 * exponent / ends.beta);
    resolution.momentum = resolution.momentum.array().max(needed);
  }
  const double wander = std::sqrt(0.5 * exponent * longest);
  const Vector heights = system.values(all_ends);
  double bottom = heights.minCoeff();
  const auto include = [&](const Vector& centre, double height) {
    const Vector widths = natural_widths(system, centre, infinity).cwiseMin(0.5 * std::sqrt(longest));
    const double frequency = 0.5 / square(widths.minCoeff());
    // An end point is an amplitude, whose tail has to be followed twice as far as a density's.
    include_tails(system, centre, widths, {height + 0.5 * frequency, infinity, 1.5 * exponent, wander},
                  resolution);
    resolution.momentum = resolution.momentum.cwiseMax(std::sqrt(exponent) * widths.cwiseInverse());
  };
  const Vector first = all_ends.rowwise().minCoeff();
  const Vector last = all_ends.rowwise().maxCoeff();
  for (const Well& well : study.landscape.relevant_wells(longest)) {
    // A well is worth the trip if the gain in potential action can pay for the kinetic.
    const double trip = (first - well.at).cwiseMax(well.at - last).cwiseMax(0.0).norm();
    if (2.0 * square(trip) / longest > exponent + longest * std::max(heights.maxCoeff() - well.energy, 0.0))
      continue;
    include(well.at, well.energy);
    bottom = std::min(bottom, well.energy);
  }
  std::set<Index> outermost;
  for (const auto& coordinates : all_ends.rowwise()) {
    const auto [least, most] = std::minmax_element(coordinates.begin(), coordinates.end());
    outermost.insert({least - coordinates.begin(), most - coordinates.begin()});
  }
  for (const Index end : outermost) include(all_ends.col(end), heights[end]);
  const double fall = std::min(heights.maxCoeff() - bottom, 1e300);
  resolution.cut = fall + exponent / shortest + 0.2 * resolution.momentum.cwiseAbs2().maxCoeff();
  resolution.momentum = (resolution.momentum.array().square() + 2.0 * fall).sqrt();
  return resolution;
}

}  // namespace

Mesh Resolution::mesh() const {
  Mesh mesh;
  for (Index a = 0; a < low.size(); ++a) {
    const double points = std::ceil((high[a] - low[a]) * momentum[a] / std::numbers::pi);
    mesh.axes.push_back({low[a], high[a], static_cast<Index>(std::clamp(points, 4.0, 1e5))});
  }
  return mesh;
}

Resolution resolution_for_states(const Study& study, double beta, int levels) {
  const double scale = beta == infinity ? study.landscape.wells.front().zero_point_energy() : 1.0;
  return first_resolution(study, scale,
                          [&](double exponent) { return around_wells(study, beta, levels, exponent); });
}

Resolution resolution_for_kernels(const Study& study, const std::vector<Ends>& points) {
  return first_resolution(study, 1.0, [&](double exponent) { return around_ends(study, points, exponent); });
}

}  // namespace pathsum
