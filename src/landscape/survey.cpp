#include "landscape/survey.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "landscape/descent.hpp"
#include "landscape/rays.hpp"
#include "linalg/lapack.hpp"

namespace pathsum {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::size_t max_wells = 600;
constexpr std::size_t max_drains = 24;
/// Descents from annealed points go in rounds, until this many in a row find nothing or the wells are too
/// many to list. The annealed paths of the audit need no list.
constexpr Index descents_per_round = 32;
constexpr int idle_rounds = 2;
constexpr std::size_t ample_wells = 160;

Matrix as_columns(const std::vector<Vector>& points, Index dimensions) {
  Matrix columns(dimensions, std::ssize(points));
  for (Index p = 0; p < columns.cols(); ++p) columns.col(p) = points[p];
  return columns;
}

/// The indices of up to `count` of the lowest values that are not NaN.
std::vector<Index> lowest(const Vector& values, std::size_t count) {
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](Index p) { return std::isnan(values[p]); });
  count = std::min(count, order.size());
  std::ranges::partial_sort(order, order.begin() + static_cast<Index>(count), {},
                            [&](Index p) { return std::pair(values[p], p); });
  order.resize(count);
  return order;
}

class Surveyor {
 public:
  explicit Surveyor(const System& system)
      : system_(system),
        d_(system.dimensions()),
        origin_(system.clamped(Vector::Zero(d_))),
        unit_(system.length.cwiseInverse()),
        descent_{.objective = [&system](const Matrix& points) { return system.slopes(points); },
                 .max_iterations = 400,
                 .horizon = 1e9 * std::max(unit_.maxCoeff(), 1.0)} {
    if (system.has_walls())
      descent_.project = [&system](const Matrix& points) { return system.clamped(points); };
  }

  Landscape run(double beta, Executor& executor, const Matrix& hints) {
    if (hints.size() > 0) explore(hints, origin_);
    if (d_ == 1) {
      explore(dips_along(origin_, {1e-5 * unit_[0], 1e7 * unit_[0], 768}), origin_);
    } else {
      explore(origin_ + 1e-3 * unit_.cwiseProduct(normal_matrix(next_key(), d_, 1)), origin_);
      explore(scattered(origin_, unit_, {1e-2, 1e4}, 32), origin_);
    }
    if (!found_.wells.empty()) look_closer(beta, executor);
    if (!found_.wells.empty() || !found_.drains.empty()) return found_;
    if (!found_.singularity) found_.undefined = found_.undefined.value_or(origin_);
    return found_;
  }

 private:
  RandomKey next_key() { return {.stream = 2, .tile = draws_++}; }

  [[nodiscard]] double extent() const {
    double farthest = 0.0;
    for (const Well& well : found_.wells)
      farthest = std::max(farthest, (well.at - found_.wells[0].at).norm());
    return farthest;
  }

  /// The local minima of V along the axes through a point, and the ends where it is still not rising.
  [[nodiscard]] Matrix dips_along(const Vector& centre, const RaySpan& span) const {
    std::vector<Vector> dips{centre};
    for (const Ray& ray : cast_rays(system_, centre, probing_directions(unit_, 0), span)) {
      std::size_t taken = 0;
      for (Index k = 1; k < ray.size() && taken < 96; ++k) {
        const bool is_last = k + 1 == ray.size();
        const bool falls = is_last ? ray.value[k] <= ray.value[k - 1] * (1 + 1e-9) + 1e-300
                                   : ray.value[k] < ray.value[k - 1];
        const bool begins = std::isnan(ray.value[k - 1]) && !std::isnan(ray.value[k]);
        if ((falls || begins) && ray.value[k] < infinity &&
            (is_last || begins || !(ray.value[k + 1] < ray.value[k]))) {
          dips.push_back(ray.point(k));
          ++taken;
        }
      }
    }
    return as_columns(dips, d_);
  }

  /// Starts at scales spread evenly in the logarithm: `count` as they come, and the lowest of many more.
  Matrix scattered(const Vector& centre, const Vector& widths, std::pair<double, double> scales,
                   Index count) {
    const Index cloud = d_ <= 8 ? 32 * count : 2 * count;
    const std::vector<float> fractions = uniforms(next_key(), cloud);
    Matrix points = widths.asDiagonal() * normal_matrix(next_key(), d_, cloud);
    for (Index p = 0; p < cloud; ++p) {
      points.col(p) =
          centre + scales.first * std::pow(scales.second / scales.first, fractions[p]) * points.col(p);
    }
    points = system_.clamped(points);
    std::vector<Index> chosen = lowest(system_.values(points), count / 4);
    for (Index p = 0; p < count; ++p) chosen.push_back(p);
    return points(Eigen::indexing::all, chosen);
  }

  void look_closer(double beta, Executor& executor) {
    const Well best = found_.wells.front();
    const double width = best.widths.minCoeff();
    if (d_ <= 3)
      explore(dips_along(best.at, {0.5 * width, 300.0 * width + 2.0 * extent(), 1024 / d_ / d_}), best.at);
    if (found_.is_unbounded() || found_.singularity) {
      // Walkers would fall for ever.
      if (d_ > 1) explore(scattered(best.at, best.widths, {1.5, 40.0}, descents_per_round), best.at);
    } else if (d_ == 1) {
      found_.cloud = std::make_shared<Cloud>(ladder_around(system_, found_.wells.front()));
    } else {
      Cooling cooling = cool(system_, found_.wells, beta, executor);
      found_.cloud = std::make_shared<Cloud>(std::move(cooling.cloud));
      descend_from(cooling.visits);
    }
  }

  /// Skips the points that lie on the convex slopes of a known well.
  void descend_from(const Matrix& visits) {
    const System::Slopes seen = system_.slopes(visits);
    Index next = 0;
    for (int idle = 0; idle < idle_rounds && found_.wells.size() < ample_wells && next < visits.cols();) {
      std::vector<Index> starts;
      for (; next < visits.cols() && std::ssize(starts) < descents_per_round; ++next) {
        const auto explains = [&](const Well& well) {
          const double rise = seen.value[next] - well.energy;
          return rise >= 0.0 && seen.gradient.col(next).dot(visits.col(next) - well.at) >= rise &&
                 (rise > well.zero_point_energy() || is_within(3.0, visits.col(next), well));
        };
        if (std::ranges::none_of(found_.wells, explains)) starts.push_back(next);
      }
      const std::size_t known = found_.wells.size();
      if (!starts.empty()) explore(visits(Eigen::indexing::all, starts), Vector(found_.wells.front().at));
      idle = found_.wells.size() == known ? idle + 1 : 0;
    }
  }

  static bool is_within(double widths, const Eigen::Ref<const Vector>& point, const Well& well) {
    for (Index i = 0; i < point.size(); ++i) {
      if (!(std::abs(point[i] - well.at[i]) < widths * well.widths[i])) return false;
    }
    return true;
  }

  [[nodiscard]] Minima minimise(const Descent& descent, const Matrix& starts, const Vector& centre) const {
    const Vector reach =
        (0.02 * (starts.colwise() - centre).colwise().norm().transpose()).array() + 1e-6 * unit_.minCoeff();
    return descend(descent, starts, reach);
  }

  void explore(const Matrix& starts, const Vector& centre) {
    const Minima minima = minimise(descent_, starts, centre);
    for (const Index p : lowest(minima.values, starts.cols())) {
      if (minima.values[p] < infinity) classify(minima.points.col(p), minima.values[p], starts.col(p));
    }
    std::ranges::stable_sort(found_.wells, {}, &Well::level);
    std::ranges::stable_sort(found_.drains, {}, &Drain::threshold);
  }

  void classify(const Vector& point, double energy, const Vector& start) {
    if (energy == -infinity) {
      if (point.norm() < 1e-3 * descent_.horizon &&
          (is_pit(point, system_.values(point)[0]) || has_wall_at(point))) {
        add_pit(point);
      } else if (found_.drains.size() < max_drains || found_.drains.front().threshold > -infinity) {
        found_.drains.push_back({point.norm() > 0.0 ? point : start, -infinity, -infinity});
      }
      return;
    }
    if (std::ranges::any_of(found_.wells, [&](const Well& well) { return is_within(0.5, point, well); }))
      return;
    if (found_.wells.size() == max_wells || is_drain(point, energy)) return;
    if (is_pit(point, energy)) {
      add_pit(point);
    } else if (borders_undefined(point)) {
      found_.undefined = point;
    } else {
      // In many coordinates the walk from the smallest scale is too dear to repeat for each well.
      const double nearest =
          d_ > 3 && !found_.wells.empty() ? found_.wells[0].widths.minCoeff() / 100.0 : narrowest_width;
      found_.wells.push_back({point, energy, natural_widths(system_, point, infinity, nearest)});
    }
  }

  /// A pole on the wall of a half-line, such as hydrogen's radial -1/r, is a well if the wave function's
  /// node there outweighs it.
  void add_pit(const Vector& point) {
    if (has_wall_at(point)) {
      const Vector inward =
          Vector::Constant(1, point[0] - system_.low[0] < system_.high[0] - point[0] ? 1.0 : -1.0);
      const Ray ray = cast_rays(system_, point, inward, {1e-8 * unit_[0], 1e6 * unit_[0], 256})[0];
      const Eigen::ArrayXd distance = ray.distance.tail(ray.size() - 1);
      const Eigen::ArrayXd value = ray.value.tail(ray.size() - 1);
      Index best = 0;
      (value + 0.5 / distance.square()).minCoeff(&best);
      if (value[0] + 0.01 / square(distance[0]) > 0.0) {
        if (!found_.has_pole)
          found_.wells.push_back(
              {ray.point(best + 1), value[best], Vector::Constant(1, 0.7 * distance[best])});
        found_.has_pole = true;
        return;
      }
    }
    found_.singularity = point;
  }

  [[nodiscard]] Vector values_nearby(const Vector& point, double step) const {
    const double size = step * std::max(1.0, point.cwiseQuotient(unit_).norm());
    Matrix coordinates(2, d_);
    coordinates.row(0) = (point - size * unit_).cwiseMax(system_.low);
    coordinates.row(1) = (point + size * unit_).cwiseMin(system_.high);
    return system_.values_on_axes(point, coordinates).reshaped();
  }

  /// Whether V falls faster the nearer the point is: a pole or a logarithm, not a minimum.
  [[nodiscard]] bool is_pit(const Vector& point, double energy) const {
    if (energy == -infinity)
      return (values_nearby(point, 1e-5).array() > -1e100).any() &&
             (values_nearby(point, 1e-3).array() < -1e100).count() <= (system_.has_walls() ? 1 : 0);
    if (point.cwiseQuotient(unit_).norm() > 1e6) return false;
    const Eigen::ArrayXd far = values_nearby(point, 1e-3);
    const Eigen::ArrayXd middle = values_nearby(point, 1e-5);
    const Eigen::ArrayXd near = values_nearby(point, 1e-7);
    const Eigen::ArrayXd outer = far - middle;
    const Eigen::ArrayXd inner = middle - near;
    if (!(inner > 0.9 * outer).any()) return false;
    const Eigen::ArrayXd innermost = near - values_nearby(point, 1e-9).array();
    return (outer > 1e-9 * far.abs() && inner > 0.9 * outer && innermost > 0.3 * inner).any() &&
           !(outer < -1e-9 * far.abs()).any();
  }

  [[nodiscard]] bool has_wall_at(const Vector& point) const {
    return d_ == 1 && std::min(point[0] - system_.low[0], system_.high[0] - point[0]) < 1e-9 * unit_[0];
  }

  [[nodiscard]] bool borders_undefined(const Vector& point) const {
    return !system_.has_walls() && values_nearby(point, 1e-7).hasNaN();
  }

  /// Pushes the point much farther out. If it neither comes back nor climbs, V is open that way.
  bool is_drain(const Vector& point, double energy) {
    const Vector outward = point - origin_;
    if (outward.norm() < 1e-2 * unit_.minCoeff()) return false;
    Descent return_trip = descent_;
    return_trip.has_arrived = [&](const Vector& at) { return (at - point).norm() < outward.norm(); };
    const Minima pushed = minimise(return_trip, point + 7.0 * outward, point);
    const double drop = energy - pushed.values[0];
    const double noise = 1e-9 * std::abs(energy) + 1e-12;
    if (!((pushed.points.col(0) - point).norm() > 2.0 * outward.norm()) || !(drop > -noise)) return false;
    if (drop > noise) {
      const Ray between =
          cast_rays(system_, point, outward, {1e-4 * outward.norm(), 7.0 * outward.norm()})[0];
      if ((between.value.array() > energy + noise).any() &&
          drop > 1e-6 * (between.value.maxCoeff() - energy) &&
          system_.slopes(point).gradient.norm() * outward.norm() < 1e-3 * drop) {
        return false;
      }
    }
    // A flat floor may still end, as in a wide box.
    const Vector reached = pushed.points.col(0);
    const Minima beyond = minimise(descent_, reached + 1e3 * (reached - origin_), reached);
    if (drop < infinity && !((beyond.points.col(0) - origin_).norm() > 100.0 * (reached - origin_).norm()))
      return false;
    if (drop < infinity && beyond.values[0] > energy + noise + 1e-6 * std::abs(energy)) return false;
    if (found_.drains.size() < max_drains) {
      const double floor = std::min(pushed.values[0], beyond.values[0]);
      found_.drains.push_back({reached, floor + transverse_energy(beyond.points.col(0)), floor});
    }
    return true;
  }

  /// The zero-point energy across a valley, which can close it: x^2 y^2 has a discrete spectrum.
  [[nodiscard]] double transverse_energy(const Vector& point) const {
    if (d_ == 1) return 0.0;
    const Matrix hessian = system_.hessian(point, 1e-3 * unit_);
    return 0.5 * diagonalise(hessian).values.cwiseMax(0.0).cwiseSqrt().sum();
  }

  const System& system_;
  Index d_;
  Vector origin_;
  Vector unit_;  ///< One unit of x.
  Descent descent_;
  Landscape found_;
  std::uint64_t draws_ = 0;
};

}  // namespace

std::vector<Well> Landscape::relevant_wells(double beta) const {
  // A level is only a harmonic estimate, so a margin is allowed for it. Entropy can favour a wide well.
  constexpr double negligible_exponent = 25.0;
  std::vector<Well> relevant;
  for (const Well& well : wells) {
    const Well& best = wells.front();
    const auto ratio = well.widths.array() / best.widths.array();
    const double margin = 0.5 * std::abs(well.zero_point_energy() - best.zero_point_energy()) +
                          0.3 * best.zero_point_energy() / std::sqrt(static_cast<double>(ratio.size()));
    const double excess = std::min(well.level() - best.level() - margin, well.energy - best.energy);
    const double exponent = excess > 0.0 ? beta * excess : 0.0;
    // The second term is the gain in entropy.
    if (exponent < negligible_exponent || exponent < negligible_exponent + 2.0 * ratio.log().sum())
      relevant.push_back(well);
  }
  return relevant;
}

Landscape survey(const System& system, double beta, Executor& executor, const Matrix& hints) {
  return Surveyor(system).run(beta, executor, hints);
}

}  // namespace pathsum
