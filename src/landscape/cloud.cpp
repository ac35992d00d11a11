#include "landscape/cloud.hpp"

#include <algorithm>

#include "landscape/rays.hpp"
#include "linalg/lapack.hpp"
#include "path/population.hpp"
#include "stats/weights.hpp"

namespace pathsum {
namespace {

/// Temperatures, in quanta of the lowest well. The cost goes only with the logarithm of their ratio, and in a
/// heavy particle's V a quantum says little of how high the way to another well may be.
constexpr double hottest = 1024.0;
constexpr double coldest = 0.25;
/// A hot problem's walkers start this much hotter still, and need not go all the way down.
constexpr double headroom = 8.0;
constexpr double widest_ratio = 1e5;
/// In the well's widths: how far walkers start along a way on which V does not rise.
constexpr double open_reach = 64.0;
/// Beyond this ratio of curvatures, moves along the well's own modes pay for the change of basis.
constexpr double isotropic_ratio = 25.0;

constexpr int moves_per_stage = 2;
/// The chance to hit a well falls steeply with the coordinates, so the gradients rise as their fourth power,
/// up to a fortieth of a second's arithmetic. A third of that lost a well in eight coordinates at times.
constexpr double gradients_in_one_coordinate = 1200.0;
constexpr double most_operations = 2.5e9;
constexpr double gradients_per_stage = 5.0;
constexpr double stages_per_length = 2.5;

constexpr Index kept_per_stage = 8;
constexpr std::size_t tiles_in_cloud = 4;

Matrix axes_for(const System& system, const Well& well) {
  const Index d = system.dimensions();
  if (system.has_walls()) return Matrix::Identity(d, d);
  const Matrix hessian = system.hessian(well.at, well.widths);
  const Vector scales = hessian.diagonal().cwiseAbs().cwiseMax(1e-300).cwiseSqrt().cwiseInverse();
  const Matrix correlations = scales.asDiagonal() * hessian * scales.asDiagonal();
  const double largest = correlations.cwiseAbs().rowwise().sum().maxCoeff();
  if (cholesky(correlations - largest / isotropic_ratio * Matrix::Identity(d, d)))
    return Matrix::Identity(d, d);
  return diagonalise(hessian).vectors;
}

/// The standard deviations along the axes of a Gaussian that covers the wells at a temperature.
Vector hot_widths(const System& system, const std::vector<Well>& wells, const Matrix& axes,
                  const Vector& centre, double temperature) {
  const Well& home = wells.front();
  const Index d = axes.cols();
  Matrix directions(d, 2 * d);
  directions << axes, -axes;
  const Vector own = (axes.transpose().cwiseAbs2() * home.widths.cwiseAbs2()).cwiseSqrt();
  const std::vector<Ray> rays =
      cast_rays(system, home.at, directions, {0.3 * own.minCoeff(), 1e7 * own.maxCoeff(), 64});
  Vector widths = own;
  for (Index r = 0; r < 2 * d; ++r) {
    const Ray& ray = rays[r];
    Index last = ray.size() - 1;
    while (last > 0 && !(ray.value[last] - home.energy < 0.5 * temperature)) --last;
    double reach = ray.distance[last];
    if (last + 1 == ray.size()) reach = ray.ends_at_wall ? 0.5 * reach : open_reach * own[r % d];
    widths[r % d] = std::max(widths[r % d], reach);
  }
  for (const Well& well : wells) widths = widths.cwiseMax((axes.transpose() * (well.at - centre)).cwiseAbs());
  return widths;
}

/// Some walkers of one tile at one stage.
struct Glimpse {
  double coupling = 0.0;
  double log_integral = 0.0;
  Matrix points;  ///< The last is the tile's lowest, and no fair sample.
  Eigen::ArrayXd log_weights;
  Eigen::ArrayXd start_actions;
  Eigen::ArrayXd actions;
};

Glimpse glimpse_of(Population& population, const Stage& stage, Index turn) {
  const Index stride = population.actions().size() / kept_per_stage;
  const auto kept = Eigen::seqN(turn % stride, kept_per_stage, stride);
  const double log_integral = log_mean(population.log_weights());
  Glimpse glimpse{stage.coupling,
                  log_integral,
                  {},
                  population.log_weights()(kept) - log_integral,
                  population.start_actions()(kept),
                  population.actions()(kept)};
  Index lowest = 0;
  population.actions().minCoeff(&lowest);
  const PathTile& walkers = population.paths();
  glimpse.points.resize(walkers.origin.size(), kept_per_stage + 1);
  for (Index n = 0; n <= kept_per_stage; ++n)
    glimpse.points.col(n) = walkers.point(0, n < kept_per_stage ? kept[n] : lowest);
  return glimpse;
}

/// A point stands for its weight over the density of all the stages together (Veach's balance heuristic).
Eigen::ArrayXd log_volumes_of(const Glimpse& glimpse, const std::vector<Glimpse>& stages) {
  Eigen::ArrayXd couplings(stages.size());
  Eigen::ArrayXd log_integrals(stages.size());
  for (Index s = 0; s < couplings.size(); ++s) {
    couplings[s] = stages[s].coupling;
    log_integrals[s] = stages[s].log_integral;
  }
  Eigen::ArrayXd volumes = glimpse.log_weights - std::log(kept_per_stage);
  for (Index n = 0; n < volumes.size(); ++n)
    volumes[n] -= log_sum((couplings - 1.0) * glimpse.start_actions[n] - couplings * glimpse.actions[n] -
                          log_integrals);
  return volumes;
}

/// `magnification` is that of the coordinates in which the tiles were annealed.
Cooling gather(const System& system, const std::vector<std::vector<Glimpse>>& tiles, double magnification) {
  const Index d = system.dimensions();
  const std::size_t in_cloud = std::min(tiles.size(), tiles_in_cloud);
  Index glimpses = 0;
  Index cloud_size = 0;
  for (std::size_t t = 0; t < tiles.size(); ++t) {
    glimpses += std::ssize(tiles[t]);
    if (t < in_cloud) cloud_size += kept_per_stage * std::ssize(tiles[t]);
  }
  Cooling cooling{{Matrix(d, cloud_size), {}, Eigen::ArrayXd(cloud_size)},
                  Matrix(d, glimpses * (kept_per_stage + 1))};
  for (Index age = 0, filled = 0; filled < cooling.visits.cols(); ++age) {
    for (Index n = kept_per_stage; n >= 0; --n) {
      for (const std::vector<Glimpse>& stages : tiles) {
        if (age < std::ssize(stages))
          cooling.visits.col(filled++) = stages.rbegin()[age].points.col(n) / magnification;
      }
    }
  }
  cooling.visits = system.clamped(std::move(cooling.visits));

  Cloud& cloud = cooling.cloud;
  Index filled = 0;
  for (const std::vector<Glimpse>& stages : std::span(tiles).first(in_cloud)) {
    for (const Glimpse& glimpse : stages) {
      cloud.points.middleCols(filled, kept_per_stage) =
          glimpse.points.leftCols(kept_per_stage) / magnification;
      cloud.log_volumes.segment(filled, kept_per_stage) = log_volumes_of(glimpse, stages);
      filled += kept_per_stage;
    }
  }
  const Matrix inside = system.clamped(cloud.points);
  cloud.log_volumes -=
      static_cast<double>(d) * std::log(magnification) + std::log(static_cast<double>(in_cloud));
  cloud.log_volumes = (inside.array() == cloud.points.array())
                          .colwise()
                          .all()
                          .transpose()
                          .select(cloud.log_volumes, -HUGE_VAL);
  cloud.energies = system.values(inside);
  return cooling;
}

}  // namespace

Eigen::ArrayXd Cloud::log_weights(double beta) const {
  const Eigen::ArrayXd logarithms =
      log_volumes - beta * energies -
      0.5 * static_cast<double>(points.rows()) * std::log(2.0 * std::numbers::pi * beta);
  return logarithms.isFinite().select(logarithms, -HUGE_VAL);
}

Cooling cool(const System& system, const std::vector<Well>& wells, double beta, Executor& executor) {
  const Well& home = wells.front();
  const auto d = static_cast<double>(system.dimensions());
  const double hot = std::max(hottest * home.mean_frequency(), headroom / beta);
  const double cold = std::max(coldest * home.mean_frequency(), hot / widest_ratio);
  Vector low = home.at;
  Vector high = home.at;
  for (const Well& well : wells) {
    low = low.cwiseMin(well.at);
    high = high.cwiseMax(well.at);
  }
  const Vector centre = 0.5 * (low + high);
  const Matrix axes = axes_for(system, home);
  const Vector widths = hot_widths(system, wells, axes, centre, hot);

  // A path of one slice is a classical point if the particle is heavy, which magnifies its coordinates.
  const double magnification = std::max(5.0 / (cold * square(home.widths.minCoeff())), 1.0);
  System heavy = system;
  heavy.length /= magnification;
  heavy.low *= magnification;
  heavy.high *= magnification;
  const StartLaw start{magnification * centre, std::sqrt(cold) / magnification * widths.cwiseInverse()};
  const Action action(heavy, {start.centre, axes, start.frequencies, home.energy},
                      Boundary::trace(1.0 / cold), 1);

  const double gradients =
      std::min(gradients_in_one_coordinate * square(square(d)), most_operations / action.operations());
  const double walkers =
      gradients / (gradients_per_stage * stages_per_length * std::sqrt(0.5 * d) * std::log(hot / cold));
  const std::size_t width =
      std::clamp<std::size_t>(round_up(static_cast<std::size_t>(walkers / 2.0), column_block),
                              2 * column_block, std::max(4 * column_block, system.traits().preferred_batch));
  const auto count =
      static_cast<std::size_t>(std::max(std::round(walkers / static_cast<double>(width)), 1.0));
  const auto anneal_tile = [&](std::size_t tile, std::size_t) {
    Population population(action, start, width, moves_per_stage);
    std::vector<Glimpse> stages;
    population.explore({.stream = 7, .tile = tile}, [&](const Stage& stage) {
      stages.push_back(glimpse_of(population, stage, std::ssize(stages)));
      return true;
    });
    return stages;
  };
  return gather(system, executor.map<std::vector<Glimpse>>(count, anneal_tile), magnification);
}

Cloud ladder_around(const System& system, const Well& well) {
  constexpr Index rungs = 64;
  const std::vector<Ray> rays =
      cast_rays(system, well.at, Matrix{{-1.0, 1.0}}, {0.3 * well.widths[0], 1e5 * well.widths[0], rungs});
  const Index size = rays[0].size() + rays[1].size() - 2;
  Cloud cloud{Matrix(1, size), Eigen::ArrayXd(size), Eigen::ArrayXd(size)};
  Index filled = 0;
  for (const Ray& ray : rays) {
    const Index count = ray.size() - 1;
    cloud.points.middleCols(filled, count) =
        (ray.direction[0] * ray.distance.tail(count).transpose()).array() + well.at[0];
    cloud.energies.segment(filled, count) = ray.value.tail(count);
    cloud.log_volumes.segment(filled, count) =
        (ray.distance.tail(count) - ray.distance.head(count)).array().log();
    filled += count;
  }
  return cloud;
}

}  // namespace pathsum
