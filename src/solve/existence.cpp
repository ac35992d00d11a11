#include "solve/existence.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "landscape/rays.hpp"

namespace pathsum {
namespace {

/// Paths go wherever their weight is above exp(-this).
constexpr double reach_exponent = 20.0;

InputError undefined_at(const System& system, const Vector& point) {
  return InputError(
      fmt::format("The potential is undefined at {}, where paths go; bound the coordinates with --domain.",
                  system.describe(point)));
}

void refuse_singular(const Study& study) {
  if (!study.landscape.singularity) return;
  throw InputError(
      fmt::format("The potential is singular at {}, where it falls to minus infinity; soften it, or use a "
                  "radial coordinate with --domain.",
                  study.system.describe(*study.landscape.singularity)));
}

InputError not_confined(const Study& study, std::string_view quantity) {
  const Drain& drain = study.landscape.drains.front();
  const std::string place = study.system.describe(drain.at);
  if (drain.threshold == -HUGE_VAL) {
    return InputError(
        fmt::format("{} does not exist: the potential is unbounded below towards {}, and no well confines "
                    "the particle well enough to stop its escape.",
                    quantity, place));
  }
  return InputError(
      fmt::format("{} does not exist: the potential is flat towards {}, and does not confine the particle.",
                  quantity, place));
}

RaySpan span_from(const Well& well) {
  return {0.3 * well.widths.minCoeff(), 1e4 * well.widths.maxCoeff(), 160};
}

/// Whether V rises to a pole between two samples of a ray, no faster than 1/r^3, so that paths get near it.
bool has_soft_pole(const System& system, const Ray& ray, Index k) {
  Interval span{ray.distance[k - 1], ray.distance[std::min(k + 1, ray.size() - 1)]};
  const double width = span.high - span.low;
  const auto values_at = [&](const Vector& distances) {
    return system.values((ray.direction * distances.transpose()).colwise() + ray.origin);
  };
  for (int zoom = 0; zoom < 9 && k + 1 < ray.size(); ++zoom) {
    const Vector distances = Vector::LinSpaced(33, span.low, span.high);
    Index top = 0;
    values_at(distances).segment(1, 31).maxCoeff(&top);
    span = {distances[top], distances[top + 2]};
  }
  const Eigen::ArrayXd values = values_at(span.high - width * Eigen::Array3d(1e-3, 1e-5, 1e-7));
  const double growth = (values[2] - values[1]) / (values[1] - values[0]);
  return values[1] - values[0] > 1e-6 * std::abs(values[0]) + 1e-12 && growth > 0.9 && growth < 3e6;
}

/// Refuses a potential that is undefined within reach of a well, and notes a pole there.
void inspect_surroundings(Study& study, const Well& well, double beta, double farthest) {
  Matrix directions = probing_directions(well.widths, 24);
  if (study.landscape.undefined && *study.landscape.undefined != well.at) {
    directions.conservativeResize(Eigen::NoChange, directions.cols() + 1);
    directions.rightCols(1) = *study.landscape.undefined - well.at;
  }
  const double energy = well.energy + 0.5 * well.mean_frequency();
  for (const Ray& ray :
       cast_rays(study.system, well.at, directions, span_from(well), {energy, beta, reach_exponent})) {
    const Index reached = (ray.suppression(energy, beta, reach_exponent).array() < reach_exponent).count();
    for (Index k = 0; k < reached && ray.distance[k] < farthest; ++k) {
      if (std::isnan(ray.value[k])) throw undefined_at(study.system, ray.point(k));
      const Index next = std::min(k + 2, ray.size() - 1);
      const bool is_summit = k + 1 < ray.size() && ray.value[k + 1] > ray.value[k] &&
                             (next == k + 1 ? ray.ends_at_wall : ray.value[next] <= ray.value[k + 1]);
      if (is_summit && !study.system.traits().has_steps &&
          has_soft_pole(study.system, ray, ray.ends_at_wall && k + 3 >= ray.size() ? ray.size() - 1 : k + 1))
        study.landscape.has_pole = true;
    }
  }
}

/// The sample at which a ray leaves the well: the top of its barrier, or where it has levelled off.
std::optional<Index> exit_of(const Ray& ray) {
  if (ray.ends_at_wall) return std::nullopt;
  const Eigen::ArrayXd rise =
      (ray.value.array() - ray.value[0]).isNaN().select(HUGE_VAL, ray.value.array() - ray.value[0]);
  Index summit = 0;
  for (Index k = 1; k < rise.size(); ++k) {
    if (rise[k] > rise[summit]) summit = k;
    if (rise[k] < 0.3 * rise[summit] && rise.tail(rise.size() - k).minCoeff() < -rise[summit]) return summit;
  }
  if (!(rise[rise.size() - 1] - rise[rise.size() - 24] < 0.02 * rise[summit])) return std::nullopt;
  Index level = 0;
  while (rise[level] < 0.97 * rise[summit]) ++level;
  return level;
}

struct Escape {
  double exponent = HUGE_VAL;  ///< -ln of the chance to get out by the easiest way.
  double barrier = HUGE_VAL;
  std::vector<Ray> rays;
};

/// Casts rays every way, then improves on the easiest exit by a random search.
Escape find_escape(const Study& study, const Well& home, double beta) {
  const Index d = home.at.size();
  Matrix directions = probing_directions(home.widths, 48);
  for (const Drain& drain : study.landscape.drains) {
    directions.conservativeResize(Eigen::NoChange, directions.cols() + 1);
    directions.rightCols(1) = drain.at - home.at;
  }
  Escape escape;
  Vector easiest;
  for (std::uint64_t round = 0; round < (d == 1 ? 1 : 12); ++round) {
    for (Ray& ray : cast_rays(study.system, home.at, directions, span_from(home))) {
      if (const std::optional<Index> exit = exit_of(ray)) {
        Index outside = *exit;
        while (outside + 1 < ray.size() && ray.value[outside] > home.energy) ++outside;
        const double exponent = ray.suppression(home.energy + 0.5 * home.mean_frequency(), beta)[outside];
        escape.barrier = std::min(escape.barrier, ray.value[*exit] - home.energy);
        if (exponent < escape.exponent) {
          escape.exponent = exponent;
          easiest = ray.direction.cwiseQuotient(home.widths).normalized();
        }
      }
      escape.rays.push_back(std::move(ray));
    }
    if (easiest.size() == 0) break;
    const double boldness = 0.5 * std::pow(0.85, round) / std::sqrt(static_cast<double>(d));
    directions = home.widths.asDiagonal() *
                 ((boldness * normal_matrix({.stream = 6, .tile = round}, d, 16)).colwise() + easiest);
  }
  return escape;
}

/// The steepest bowl of the well's own shape that stays under V inside the barrier, with a margin.
Fence fit_fence(const Study& study, const Well& home, const Escape& escape) {
  const Eigen::ArrayXd shape = 0.125 * home.widths.array().pow(-4);
  const auto harmonic = [&](const Vector& point) {
    return (shape * (point - home.at).array().square()).sum();
  };
  double lowest = home.energy;
  double slack = 0.0;
  for (const Well& well : study.landscape.wells) {
    lowest = std::min(lowest, well.energy);
    slack = std::max(slack, 1.5 * harmonic(well.at));
  }
  lowest -= 0.05 * home.mean_frequency();
  double steepness = 1.0;
  for (const Ray& ray : escape.rays) {
    const Index inside = exit_of(ray).value_or(ray.size() - 1);
    for (Index k = 1; k <= inside && ray.value[k - 1] - home.energy < escape.barrier; ++k) {
      const double rise = harmonic(ray.point(k)) - slack;
      if (rise > 0.0 && ray.value[k] > lowest)
        steepness = std::min(steepness, (ray.value[k] - lowest) / rise);
    }
  }
  steepness *= home.at.size() <= 3 ? 0.85 : 0.4;
  const Vector& length = study.system.length;
  return {home.at.cwiseProduct(length), steepness * shape / length.array().square(), steepness * slack,
          lowest};
}

/// In a force field that falls away outside, wells beyond the barrier are artefacts of its expansion.
void keep_home_wells(Study& study, double beta) {
  std::vector<Well>& wells = study.landscape.wells;
  const Vector& length = study.system.length;
  const auto remoteness = [&](const Well& well) { return well.at.cwiseProduct(length).norm(); };
  const Well home = std::ranges::min(wells, {}, remoteness);
  if (wells.size() == 1) return;
  const double barrier = find_escape(study, home, beta).barrier;
  std::erase_if(wells, [&](const Well& well) {
    if (remoteness(well) <= 1.5 * remoteness(home)) return false;
    const Vector way = well.at - home.at;
    const Ray ray = cast_rays(study.system, home.at, way,
                              {0.01 * std::min(home.widths.minCoeff(), way.norm()), way.norm()})[0];
    const double climb = ray.value.maxCoeff() - home.energy;
    return climb > 0.7 * barrier || home.energy - well.energy > 10.0 * (climb + home.zero_point_energy());
  });
}

bool holds_nothing(const Landscape& landscape) {
  if (landscape.wells.empty()) return true;
  const Well& best = landscape.wells.front();
  if (best.widths.maxCoeff() > 1e9) return true;
  if (landscape.drains.empty() || landscape.drains[0].threshold == -HUGE_VAL) return false;
  const Drain& drain = landscape.drains[0];
  return std::abs(drain.energy - best.energy) <= 1e-9 * (std::abs(best.energy) + best.zero_point_energy()) &&
         drain.threshold < best.level() + best.zero_point_energy();
}

}  // namespace

Confinement survey_for_states(Study& study, double beta) {
  const std::string_view quantity = beta == HUGE_VAL ? "The ground state" : "Z";
  Confinement confinement;
  Landscape& landscape = study.landscape;
  landscape = survey(study.system, beta, study.executor);
  refuse_singular(study);
  if (holds_nothing(landscape) && study.system.traits().is_complex &&
      (landscape.drains.empty() || landscape.drains[0].threshold > -HUGE_VAL)) {
    study.system.imaginary_part_confines = confinement.by_imaginary_part = true;
    landscape = survey(study.system, beta, study.executor);
  }
  if (holds_nothing(landscape)) {
    if (landscape.undefined) throw undefined_at(study.system, *landscape.undefined);
    if (!landscape.drains.empty()) throw not_confined(study, quantity);
    throw InputError(fmt::format(
        "{} does not exist: the potential has a flat direction, and does not confine the particle.",
        quantity));
  }
  if (!landscape.drains.empty()) confinement.threshold = landscape.drains[0].threshold;
  if (confinement.threshold <
      std::ranges::min(landscape.wells, {}, [](const Well& well) { return well.at.norm(); }).energy)
    keep_home_wells(study, beta);
  const Well& home = landscape.wells.front();
  if (study.tolerance == 0.0) study.tolerance = 1e-3 * home.zero_point_energy();
  const std::vector<Well> relevant = landscape.relevant_wells(beta);
  for (std::size_t w = 0; w < std::min<std::size_t>(relevant.size(), 4); ++w)
    inspect_surroundings(study, relevant[w], beta, HUGE_VAL);
  if (landscape.drains.empty()) return confinement;

  const Escape escape = find_escape(study, home, beta);
  const bool is_bound_state = beta == HUGE_VAL && confinement.threshold > -HUGE_VAL;
  if (!is_bound_state) {
    const double frequency = home.mean_frequency();
    const double share =
        beta == HUGE_VAL ? study.tolerance / frequency : study.tolerance / (1.0 + beta * frequency);
    const bool is_under_continuum = confinement.threshold > home.energy;
    const double exponent = std::min(
        escape.exponent, is_under_continuum ? beta * (confinement.threshold - home.level()) : HUGE_VAL);
    if (exponent < 2.0 - std::log(std::min(share, 0.01))) throw not_confined(study, quantity);
  }
  confinement.fence = fit_fence(study, home, escape);
  return confinement;
}

void survey_for_kernels(Study& study, const std::vector<Ends>& points) {
  const System& system = study.system;
  Matrix ends(system.dimensions(), 2 * std::ssize(points));
  for (Index p = 0; p < std::ssize(points); ++p) ends.middleCols(2 * p, 2) << points[p].from, points[p].to;
  const ComplexVector values = system.evaluate(*system.potential, ends);
  for (Index e = 0; e < values.size(); ++e) {
    if (std::isfinite(std::abs(values[e]))) continue;
    throw InputError(fmt::format("The potential is undefined or singular at the end point {}.",
                                 system.describe(ends.col(e))));
  }
  const double beta = std::ranges::max(points, {}, &Ends::beta).beta;
  study.landscape = survey(system, beta, study.executor, ends.leftCols(std::min<Index>(ends.cols(), 8)));
  refuse_singular(study);

  // The ends that lie farthest out are the ones from which paths may stray.
  const double wander = std::sqrt(0.5 * reach_exponent * beta);
  for (const double side : {-1.0, 1.0}) {
    Index e = 0;
    (side * ends.row(0)).maxCoeff(&e);
    const Vector widths = natural_widths(system, ends.col(e), HUGE_VAL).cwiseMin(0.5 * std::sqrt(beta));
    inspect_surroundings(study, {ends.col(e), values[e].real(), widths}, HUGE_VAL, wander);
  }
  study.landscape.lets_paths_escape = std::ranges::any_of(study.landscape.drains, [&](const Drain& drain) {
    return drain.threshold == -HUGE_VAL &&
           !(system.values(drain.at)[0] > 4.5 * system.values(0.5 * drain.at)[0]);
  });
}

}  // namespace pathsum
