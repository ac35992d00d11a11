#include "grid/refinement.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

#include "potential/rays.hpp"

namespace pathsum {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// While a step costs less than `cheap_operations`, refinement without a tolerance goes on to this accuracy.
constexpr double full_accuracy = 1e-11;
constexpr double cheap_operations = 3e7;

/// -ln of the weight that a first resolution may leave out. It errs low, since the next is aimed by its
/// strain.
double first_exponent(const Study& study, double scale) {
  const double share =
      study.options.tolerance || study.system.dimensions() > 1 ? study.tolerance / scale : full_accuracy;
  return std::clamp(1.5 - 0.75 * std::log(share), 7.0, 32.0);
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

/// The kinks, steps and poles of V, and walls, make the error fall only as a power of the spacing.
bool converges_slowly(const System& system) { return !system.traits().is_smooth || system.has_walls(); }

/// `strain` and `target` are shares of the wave function.
void enlarge(const System& system, const Vector& strain, double target, Resolution& resolution) {
  // The share by which a strain's exponent has to grow.
  const auto shortfall = [&](Index row) {
    const double size = std::min(strain[row] + 1e-300, 1e3);
    return std::max(std::log(size / target), 0.0) / std::max(-std::log(size), 3.0);
  };
  const double boldest = system.dimensions() == 1 ? 1.7 : 1.45;
  for (Index a = 0; a < system.dimensions(); ++a) {
    const double spill = strain[limit_row(a, top_momentum)];
    const auto widening = [&](Limit end) {
      // Poorly resolved waves spill over the whole box, which is no reason to widen it.
      if (strain[limit_row(a, end)] < std::max(1e-4 * target, 1e-3 * spill)) return 0.0;
      if (strain[limit_row(a, end)] < spill) return 0.03;
      return std::clamp(0.2 * shortfall(limit_row(a, end)), 0.03, 0.4);
    };
    const double width = resolution.high[a] - resolution.low[a];
    resolution.low[a] = std::max(resolution.low[a] - width * widening(low_end), system.low[a]);
    resolution.high[a] = std::min(resolution.high[a] + width * widening(high_end), system.high[a]);
    const double least = converges_slowly(system) ? 1.42 : 1.1;
    resolution.momentum[a] *= std::clamp(1.0 + 0.7 * shortfall(limit_row(a, top_momentum)), least, boldest);
  }
  resolution.cut *= std::clamp(1.0 + shortfall(strain.size() - 1), 1.1, 1.7);
}

Vector differences(const GridAnswer& fine, const GridAnswer& coarse, const Refinement& refinement) {
  ComplexVector change = fine.values - coarse.values;
  for (const Index i : refinement.leading) {
    if (refinement.are_logarithms) change[i].imag(std::remainder(change[i].imag(), 2.0 * std::numbers::pi));
  }
  const Eigen::ArrayXd size = change.cwiseAbs();
  return size.isFinite().select(size, 1e3);
}

double goal_for(const Study& study, const GridAnswer& answer, double scale) {
  if (answer.operations > cheap_operations) return study.tolerance;
  return std::min(std::max(study.options.tolerance ? answer.spoiling_error : 0.0, full_accuracy * scale),
                  study.tolerance);
}

/// The change measures the coarser answer's error. Where the doubts foresee all of it, the finer answer's is
/// smaller by their ratio, with a margin.
Eigen::ArrayXd extrapolated(Eigen::ArrayXd change, const GridAnswer& fine, const GridAnswer& coarse,
                            const Refinement& refinement) {
  const Eigen::ArrayXd ratios = (fine.doubts.array() + 1e-300) / (coarse.doubts.array() + 1e-300);
  for (const Index i : refinement.of_levels) change[i] *= std::clamp(10.0 * ratios[i], 1e-4, 1.0);
  // The error of a state goes as the root of its level's.
  for (const Index i : refinement.of_states) change[i] *= std::clamp(10.0 * std::sqrt(ratios[i]), 1e-2, 1.0);
  return change;
}

/// What the last two changes say of the error, for the values that the doubts can't vouch for.
Eigen::ArrayXd still_to_come(const System& system, const Eigen::ArrayXd& change,
                             const Eigen::ArrayXd& earlier, const Refinement& refinement) {
  // If the changes shrink slowly, those to come add up to more than the last.
  const Eigen::ArrayXd ratio = (change / (earlier + 1e-300)).min(0.8);
  // Two answers can agree by accident, so a share of the change before them stays in the error.
  const double carry_over =
      !converges_slowly(system) ? 0.03 : (system.traits().is_smooth || is_integrated(system) ? 0.3 : 1.0);
  Eigen::ArrayXd errors = (change * ratio / (1.0 - ratio)).max(carry_over * earlier);
  if (!converges_slowly(system)) errors(refinement.of_levels) = 0.0;
  return errors;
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
  const System& system = study.system;
  const Index d = system.dimensions();
  const Well& best = study.landscape.wells.front();
  const double frequency = 2.0 * best.zero_point_energy() / static_cast<double>(d);
  const double levels_per_axis =
      std::pow(std::tgamma(static_cast<double>(d + 1)) * (levels - 1), 1.0 / static_cast<double>(d)) + 1.0;
  const double excitation = frequency * (levels_per_axis - 1.0);
  const double exponent = first_exponent(study, beta == infinity ? frequency : 1.0);
  const double energy = best.energy + 0.5 * frequency + excitation;
  Resolution resolution = empty_resolution(d);
  // A well matters to the levels if it reaches below them.
  for (const Well& well :
       study.landscape.relevant_wells(std::min(0.6 * beta, 12.0 / (excitation + 0.5 * frequency)))) {
    include_tails(system, well.at, well.widths, {energy, beta, exponent}, resolution);
    const Eigen::ArrayXd local = 0.5 * well.widths.array().square().inverse();
    const Eigen::ArrayXd spread = local / (0.5 * std::min(beta, 1e300) * local).min(20.0).tanh();
    const Vector momentum = (1.5 * exponent * spread + 4.0 * excitation).sqrt();
    resolution.momentum = resolution.momentum.cwiseMax(momentum);
    const double reach = std::max(exponent / beta + excitation, 0.0) + 0.5 * exponent * local.maxCoeff();
    resolution.cut = std::max(resolution.cut, well.zero_point_energy() + reach);
  }
  resolution.momentum = resolution.momentum.cwiseMax((8.0 + 4.0 * levels_per_axis) *
                                                     (resolution.high - resolution.low).cwiseInverse());
  return resolution;
}

Resolution resolution_for_kernels(const Study& study, const std::vector<Ends>& points) {
  const System& system = study.system;
  const double exponent = first_exponent(study, 1.0);
  Resolution resolution = empty_resolution(system.dimensions());
  Matrix all_ends(system.dimensions(), 2 * std::ssize(points));
  double longest = 0.0;
  for (Index p = 0; p < std::ssize(points); ++p) {
    const Ends& ends = points[p];
    all_ends.middleCols(2 * p, 2) << ends.from, ends.to;
    longest = std::max(longest, ends.beta);
    const Vector needed =
        (ends.to - ends.from).cwiseAbs().array() / ends.beta + std::sqrt(2.5 * exponent / ends.beta);
    resolution.momentum = resolution.momentum.cwiseMax(needed);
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
  for (const Vector& end :
       system.dimensions() == 1 ? std::vector{first, last} : std::vector{points[0].from, points[0].to}) {
    include(end, system.values(end)[0]);
  }
  const double fall = std::min(heights.maxCoeff() - bottom, 1e300);
  resolution.momentum = (resolution.momentum.array().square() + 2.0 * fall).sqrt();
  return resolution;
}

std::optional<Refined> refine(const Study& study, Resolution resolution, const Refinement& refinement) {
  const std::vector<Index>& leading = refinement.leading;
  const bool is_slow = converges_slowly(study.system);
  std::optional<Refined> refined;
  std::optional<GridAnswer> first;
  Eigen::ArrayXd earlier_change;
  int stalls = 0;
  for (int level = 0; level < 40; ++level) {
    study.executor.report("refining the grid", 1.0 - std::pow(0.6, level));
    std::optional<GridAnswer> answer = refinement.solve(resolution);
    if (!answer) break;
    const double goal = goal_for(study, *answer, refinement.scale);
    enlarge(study.system, answer->strain / refinement.scale, 0.03 * goal / refinement.scale, resolution);
    if (level == 0) {
      first = std::move(answer);
      continue;
    }
    GridAnswer& coarser = refined ? refined->answer : *first;
    const Eigen::ArrayXd change = differences(*answer, coarser, refinement);
    const Eigen::ArrayXd doubts = answer->doubts;
    const Eigen::ArrayXd floor = answer->rounding;
    const Eigen::ArrayXd errors =
        doubts.max(is_slow ? change : extrapolated(change, *answer, coarser, refinement))
            .max(refined ? still_to_come(study.system, change, earlier_change, refinement) : 0.0 * change);
    // Far from convergence, neither the doubts nor the change say much.
    const bool is_settled = answer->strain.sum() < 1e-2 * refinement.scale && (refined || !is_slow);
    const bool is_done = is_settled && (errors <= (8.0 * floor).max(goal - floor))(leading).all();

    // Past some size, rounding grows faster than the grid's own error falls.
    const double worst = (errors + floor)(leading).maxCoeff();
    const double best = refined ? refined->errors(leading).maxCoeff() : infinity;
    if (worst > best && best < 1e-3 * study.tolerance && worst < study.tolerance) break;
    const bool is_resolved = answer->strain.sum() < 1e-14 * refinement.scale;
    stalls = is_resolved && worst > 0.5 * best ? stalls + 1 : 0;
    const bool is_futile = stalls > 2 || (is_settled && floor(leading).minCoeff() > 100.0 * study.tolerance);

    refined = Refined{std::move(*answer), std::move(coarser), errors + floor};
    earlier_change = change;
    if (is_done || is_futile || study.executor.should_stop()) break;
  }
  return refined;
}

}  // namespace pathsum
