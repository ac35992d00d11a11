#include "grid/refinement.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

#include "potential/rays.hpp"

namespace pathsum {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// While a step costs less than `cheap_operations`, refinement goes well past the tolerance, and without
/// one to this accuracy.
constexpr double full_accuracy = 1e-11;
constexpr double cheap_operations = 1e8;

/// -ln of the weight that a first resolution may leave out.
double first_exponent(const Study& study, double scale) {
  const double share =
      study.options.tolerance || study.system.dimensions() > 1 ? study.tolerance / scale : 1e-9;
  return std::clamp(2.0 - std::log(share), 7.0, 32.0);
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
  for (const Ray& ray :
       cast_rays(system, centre, probing_directions(widths, 12 * (widths.size() - 1)), span)) {
    const Vector suppression = ray.suppression(tail.energy, tail.beta);
    Index end = 0;
    while (end + 1 < ray.size() && suppression[end] < tail.exponent && !std::isnan(ray.value[end + 1])) ++end;
    // Along an open valley the refinement has to find the extent.
    const bool is_open = end + 1 == ray.size() && !ray.ends_at_wall && tail.farthest == infinity;
    const Vector edge = is_open ? centre + 8.0 * widths.cwiseProduct(ray.direction) : ray.point(end);
    resolution.low = resolution.low.cwiseMin(edge);
    resolution.high = resolution.high.cwiseMax(edge);
  }
}

struct Pressure {
  double low = 0.0;
  double high = 0.0;
  double momentum = 0.0;
};

/// The share of each state that lies next to the ends of an axis, and in its fastest waves.
Pressure pressure_on(const GridAnswer& answer, std::size_t axis) {
  const Index n = answer.mesh.axes[axis].size;
  const Index rim = std::max<Index>(1, n / 12);
  const Matrix fast = answer.mesh.axes[axis].sine_transform().rightCols(rim + 1);
  Pressure pressure;
  for (const std::vector<ComplexMatrix>& state : answer.reduced) {
    const Vector density = state[axis].diagonal().cwiseAbs();
    const auto in_fast_waves = [&](const Matrix& part) {
      return std::abs((part * fast).cwiseProduct(fast).sum());
    };
    const double tail = in_fast_waves(state[axis].real()) + in_fast_waves(state[axis].imag());
    pressure.low = std::max(pressure.low, density.head(rim).sum() / density.sum());
    pressure.high = std::max(pressure.high, density.tail(rim).sum() / density.sum());
    pressure.momentum = std::max(pressure.momentum, tail / density.sum());
  }
  return pressure;
}

/// Returns the largest share of a state that pressed against a limit of the old resolution.
double enlarge(const System& system, const GridAnswer& answer, double negligible, Resolution& resolution) {
  double worst = 0.0;
  const double gentle = system.dimensions() == 3 ? 0.6 : 1.0;
  for (Index a = 0; a < system.dimensions(); ++a) {
    Pressure pressure = pressure_on(answer, a);
    if (resolution.low[a] <= system.low[a]) pressure.low = 0.0;
    if (resolution.high[a] >= system.high[a]) pressure.high = 0.0;
    worst = std::max({worst, pressure.low, pressure.high, pressure.momentum});
    // Poorly resolved waves spill over the whole box, which is no reason to widen it.
    const double spill = 0.1 * pressure.momentum;
    const auto widening = [&](double share) {
      if (share > std::max(3e-4, spill)) return 0.4;
      if (share > std::max(30.0 * negligible, spill)) return 0.12;
      return share > std::max(1e-5 * negligible, 1e-3 * spill) ? 0.05 * gentle : 0.0;
    };
    const double width = resolution.high[a] - resolution.low[a];
    resolution.low[a] = std::max(resolution.low[a] - width * widening(pressure.low), system.low[a]);
    resolution.high[a] = std::min(resolution.high[a] + width * widening(pressure.high), system.high[a]);
    const bool is_pressed =
        pressure.momentum > 30.0 * negligible || !system.traits().is_smooth || system.has_walls();
    resolution.momentum[a] *= is_pressed ? 1.4 : 1.0 + 0.16 * gentle;
  }
  resolution.cut *= 1.0 + 0.3 * gentle;
  return worst;
}

Vector differences(const GridAnswer& fine, const GridAnswer& coarse, const Refinement& refinement) {
  ComplexVector change = fine.values - coarse.values;
  for (const Index i : refinement.leading) {
    if (refinement.are_logarithms) change[i].imag(std::remainder(change[i].imag(), 2.0 * std::numbers::pi));
  }
  const Eigen::ArrayXd size = change.cwiseAbs();
  return size.isFinite().select(size, 1e3);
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
  const double excitation = frequency * (std::pow(levels, 1.0 / static_cast<double>(d)) - 1.0);
  const double exponent = first_exponent(study, beta == infinity ? frequency : 1.0);
  const double energy = best.energy + 0.5 * frequency + excitation;
  Resolution resolution = empty_resolution(d);
  // A well matters to the levels if it reaches below them.
  for (const Well& well :
       study.landscape.relevant_wells(std::min(beta, 12.0 / (excitation + 0.5 * frequency)))) {
    include_tails(system, well.at, well.widths, {energy, beta, exponent}, resolution);
    const Eigen::ArrayXd local = 0.5 * well.widths.array().square().inverse();
    const Eigen::ArrayXd spread = local / (0.5 * std::min(beta, 1e300) * local).min(20.0).tanh();
    const Vector momentum = (1.5 * exponent * spread + 4.0 * excitation).sqrt();
    resolution.momentum = resolution.momentum.cwiseMax(momentum);
    const double reach = std::max(exponent / beta + excitation, 0.0) + 0.5 * exponent * local.maxCoeff();
    resolution.cut = std::max(resolution.cut, well.zero_point_energy() + reach);
  }
  resolution.momentum =
      resolution.momentum.cwiseMax((8.0 + 4.0 * levels) * (resolution.high - resolution.low).cwiseInverse());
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
  const bool wants_all_digits = !study.options.tolerance;
  const bool is_erratic = !study.system.traits().is_smooth && study.system.dimensions() > 1;
  std::optional<Refined> refined;
  std::optional<GridAnswer> latest;
  Vector earlier_change;
  for (int level = 0; level < 40; ++level) {
    study.executor.report("refining the grid", 1.0 - std::pow(0.6, level));
    std::optional<GridAnswer> answer = refinement.solve(resolution);
    if (!answer) break;
    const bool is_cheap = answer->operations < cheap_operations;
    const double cheap_goal =
        std::max(wants_all_digits ? 0.0 : 0.03 * study.tolerance, full_accuracy * refinement.scale);
    const double goal = is_cheap ? std::min(cheap_goal, study.tolerance) : study.tolerance;
    const double pressure = enlarge(study.system, *answer, goal / refinement.scale, resolution);
    if (latest) {
      const Vector change = differences(*answer, *latest, refinement);
      Eigen::ArrayXd errors = change;
      if (refined) {
        // If the changes shrink slowly, those still to come add up to more than the last.
        const Eigen::ArrayXd ratio = (change.array() / (earlier_change.array() + 1e-300)).min(0.8);
        errors *= (ratio / (1.0 - ratio)).max(1.0);
        // Two coarse answers can agree by accident, so a share of the change before them stays in the error.
        const double carry_over = is_cheap && pressure > 1e-10 ? 0.3 : 0.03;
        errors = errors.max((is_erratic ? 1.0 : carry_over) * earlier_change.array());
      }
      const bool is_settled = pressure < 1e-3 && (refined || (!is_cheap && study.system.traits().is_smooth &&
                                                              pressure * refinement.scale < 3.0 * goal));
      errors = errors.max((pressure < 1e-7 && refined ? 0.01 : 1.0) * pressure * refinement.scale);
      if (!refined && change(refinement.leading).maxCoeff() > 1e-3 * goal) errors = errors.max(0.7 * goal);
      const Eigen::ArrayXd floor = answer->rounding;
      const bool is_done =
          is_settled && (errors <= (8.0 * floor).max(goal - floor))(refinement.leading).all();
      // Past some size, rounding grows faster than the grid's own error falls.
      const double worst = (errors + floor)(refinement.leading).maxCoeff();
      const double best = refined ? refined->errors(refinement.leading).maxCoeff() : infinity;
      if (worst > best && best < 1e-3 * study.tolerance && worst < study.tolerance) break;
      const bool is_futile =
          floor(refinement.leading).minCoeff() > 100.0 * study.tolerance && pressure < 1e-3;
      refined = Refined{*answer, std::move(*latest), errors + floor};
      earlier_change = change;
      if (is_done || is_futile || study.executor.should_stop()) break;
    }
    latest = std::move(answer);
  }
  return refined;
}

}  // namespace pathsum
