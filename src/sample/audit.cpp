#include "sample/audit.hpp"

#include <algorithm>
#include <numeric>

#include "generator/sampler_pool.hpp"
#include "measure/slicing.hpp"
#include "stats/weights.hpp"

namespace pathsum {
namespace {

/// A place that is drawn fewer times than this shows in neither the mean nor the variance, as often as not.
constexpr double fewest_draws = 2.0;
/// They set a scale of weights that need only hold to a factor of two.
constexpr std::size_t own_paths = 256;
/// A rough annealing's estimate of the integral is low by up to this, and by this much more for each stage.
/// What it lacks beyond that shows that its paths are stuck where there is little weight.
constexpr double usual_deficit = 2.0;
constexpr double usual_deficit_per_stage = 0.15;
constexpr double least_covered_share = 1e-3;

/// A generator on the CPU, for paths that may be shorter than its own.
class Follower {
 public:
  Follower(const SamplerSetup& own, double beta, std::size_t width) : setup_(own) {
    const Lattice& whole = *own.lattice;
    if (beta != whole.boundary.beta) {
      setup_.lattice = &shorter_.emplace(*own.system, *own.guide, Boundary::trace(beta),
                                         multiple_of_four(0.999 * beta / whole.step()));
      if (own.segments > 1)
        setup_.segments = std::max<Index>(2, own.segments * shorter_->slices / whole.slices);
    }
    setup_.width = width;
    setup_.windows = 1;
    setup_.device = Device::cpu;
  }

  [[nodiscard]] const SamplerSetup& setup() const { return setup_; }

 private:
  std::optional<Lattice> shorter_;
  SamplerSetup setup_;
};

/// What each path's log weight gains in each segment, one column per segment. A path without weight has NaNs.
Eigen::ArrayXXd gains_of(Sampler& sampler, const RandomKey& key, const PathTile* followed) {
  TrainingRecord record{.wants_derivatives = false};
  sampler.run({.key = key, .followed = followed, .record = &record});
  return Eigen::Map<const Eigen::ArrayXXd>(
      record.log_weights.data(), static_cast<Index>(sampler.setup().width), sampler.setup().segments);
}

struct Scores {
  double log_integral = 0.0;  ///< Over the paths that this generator counts.
  /// For each witness, ln of its weight over the mean; minus infinity if the generator does not count it.
  Eigen::ArrayXd surprises;
};

/// Resampling makes up for what a path gains little by little. So with segments, the surprise is the largest
/// gain over any run of them, beyond what a typical path of the integral gains: Page's cumulative sum.
Scores score(const SamplerSetup& own, const WeightedPaths& witnesses, Executor& executor,
             const RandomKey& key) {
  const std::size_t width = witnesses.tiles[0].width;
  const Follower follower(own, witnesses.beta, width);
  const SamplerSetup& setup = follower.setup();
  SamplerPool pool(setup, executor.workers());
  const std::size_t own_tiles = own_paths / width;
  const auto gains = executor.share<Eigen::ArrayXXd>(
      own_tiles + witnesses.tiles.size(), [&](std::size_t t, std::size_t worker) {
        if (t < own_tiles) return gains_of(pool[worker], key.at_tile(t), nullptr);
        const PathTile& tile = witnesses.tiles[t - own_tiles];
        if (tile.slices == setup.lattice->slices) return gains_of(pool[worker], key.at_tile(t), &tile);
        const PathTile resliced =
            tile.resliced(setup.lattice->slices, witnesses.beta, key.branch(0).at_tile(t));
        return gains_of(pool[worker], key.at_tile(t), &resliced);
      });
  const auto column = [&](std::size_t first, std::size_t last, Index segment) {
    Eigen::ArrayXd all((last - first) * width);
    for (std::size_t t = first; t < last; ++t)
      all.segment(static_cast<Index>((t - first) * width), width) = gains[t].col(segment);
    return all;
  };
  const Index count = witnesses.weights.size();
  Scores scores{setup.lattice->log_constant, Eigen::ArrayXd::Constant(count, -HUGE_VAL)};
  Eigen::ArrayXd running = Eigen::ArrayXd::Zero(count);
  Eigen::ArrayXd whole = running;
  for (Index s = 0; s < setup.segments; ++s) {
    const Eigen::ArrayXd drawn = column(0, own_tiles, s);
    const auto living = static_cast<double>((!drawn.isNaN()).count());
    const double log_gain = log_sum(drawn.isNaN().select(-HUGE_VAL, drawn)) - std::log(std::max(living, 1.0));
    const double mean = drawn.isFinite().select(drawn, log_gain).mean();
    const Eigen::ArrayXd followed = column(own_tiles, gains.size(), s);
    running += followed - log_gain;
    whole += followed;
    scores.surprises = scores.surprises.max(running);
    running = (running - 2.0 * std::min(log_gain - mean, 1.0)).max(0.0);
    scores.log_integral += log_gain;
  }
  scores.surprises =
      whole.isFinite().select(scores.surprises.isNaN().select(HUGE_VAL, scores.surprises), -HUGE_VAL);
  return scores;
}

/// Marks the rarest paths, as far as they are drawn too seldom all together. Returns their weight, less what
/// the rarest that is drawn would give them: an ordinary path that happens to be left out is not missed. The
/// weights add up to `share` of the integral, which has `all_draws`.
double weight_beyond_reach(const Eigen::ArrayXd& weights, double share,
                           const Eigen::ArrayXd& draws_per_weight, double all_draws,
                           Eigen::ArrayX<bool>& marks) {
  std::vector<Index> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index p) { return draws_per_weight[p]; });
  marks.setConstant(weights.size(), false);
  double draws = 0.0;
  double at_reach = all_draws;
  for (const Index p : order) {
    draws += share * weights[p] * draws_per_weight[p];
    if (!(draws < fewest_draws)) {
      at_reach = std::min(draws_per_weight[p], all_draws);
      break;
    }
    marks[p] = draws_per_weight[p] < all_draws;
  }
  return marks.select(weights * (1.0 - draws_per_weight / at_reach), 0.0).sum();
}

}  // namespace

Finding audit(const std::vector<PlannedDraws>& run, const AnnealedPaths& witnesses, Executor& executor,
              const RandomKey& key) {
  const Eigen::ArrayXd& weights = witnesses.paths.weights;
  if (witnesses.paths.tiles.empty()) return {};
  std::vector<Scores> scores;
  Eigen::ArrayXd log_integrals(run.size());
  for (const PlannedDraws& draws : run) {
    scores.push_back(score(draws.setup, witnesses.paths, executor, key.branch(scores.size())));
    log_integrals[std::ssize(scores) - 1] =
        std::isnan(scores.back().log_integral) ? -HUGE_VAL : scores.back().log_integral;
  }
  const double log_integral = log_sum(log_integrals);
  Eigen::ArrayXd draws_per_weight = Eigen::ArrayXd::Constant(weights.size(), HUGE_VAL);
  for (Index g = 0; g < log_integrals.size(); ++g) {
    const Eigen::ArrayXd& surprises = scores[g].surprises;
    const Eigen::ArrayXd own = run[g].paths * (log_integral - log_integrals[g] - surprises).exp();
    draws_per_weight = (surprises > -HUGE_VAL).select(own.isNaN().select(0.0, own), draws_per_weight);
  }
  const double log_excess = witnesses.log_integral - log_integral;
  const double slack = usual_deficit + usual_deficit_per_stage * witnesses.stages;
  const auto missed_of = [&](double share) {
    if (!witnesses.stands_for_all) return share * std::exp(log_excess);
    return share * std::min(1.0 / std::max(1.0 - share, least_covered_share), std::exp(log_excess + slack));
  };
  Finding finding{.shortfall = witnesses.stands_for_all ? -log_excess / slack : 0.0};
  const double share = witnesses.stands_for_all ? 1.0 : std::exp(std::min(log_excess, 0.0));
  double all_draws = 0.0;
  for (const PlannedDraws& draws : run) all_draws += draws.paths;
  const auto missed_with = [&](double factor) {
    return missed_of(weight_beyond_reach(weights, share, factor * draws_per_weight, factor * all_draws,
                                         finding.is_missed));
  };
  finding.missed_with_more = missed_with(Finding::more_draws);
  finding.missed = missed_with(1.0);
  return finding;
}

AnnealedPaths paths_of(SamplerSetup setup, double beta, const RandomKey& key) {
  setup.segments = 1;
  const Follower follower(setup, beta, 2 * column_block);
  Sampler sampler(follower.setup());
  AnnealedPaths drawn{.paths = {.beta = beta}};
  sampler.run({.key = key}, drawn.paths.tiles.emplace_back());
  drawn.paths.weights = normalised(sampler.absolute_log_weights());
  drawn.log_integral = log_mean(sampler.absolute_log_weights());
  return drawn;
}

}  // namespace pathsum
