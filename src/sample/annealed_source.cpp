#include "sample/annealed_source.hpp"

#include <algorithm>

#include "stats/weights.hpp"

namespace pathsum {
namespace {

/// A tile's logarithm is low on average by half its variance. Tiles are widened and then slowed until it is
/// low by less than this, as their mean has heavy tails otherwise.
constexpr double most_deficit = 0.35;
/// Beyond this, the tiles do not find the weight often enough for their scatter to be an error bar.
constexpr double sound_deficit = 1.5;
constexpr std::size_t pilot_tiles = 4;
/// Of one tile: a tenth of a second on a core.
constexpr double most_tile_operations = 6e9;
/// Six arrays of them then take 6 MB a worker.
constexpr double most_tile_numbers = 2.5e5;
constexpr std::size_t widest = 256;
/// Details come from a look after each further move, at up to this share of the annealing's cost.
constexpr double details_share = 0.3;

}  // namespace

Annealer::Annealer(const Study& study, const SamplerSetup& setup, const Boundary& boundary,
                   double known_log_integral, const RandomKey& key)
    : executor_(study.executor),
      start_(
          covering_law(study, *setup.guide, setup.guide->reference.modes, boundary.beta, Cover::everything)),
      action_(study.system, setup.guide->reference, boundary, setup.lattice->slices),
      width_(population_width(study.system, setup.lattice->slices)),
      populations_(study.executor.workers()) {
  struct Pilot {
    Schedule schedule;
    double log_integral = 0.0;
  };
  const auto numbers = static_cast<double>(study.system.dimensions() * action_.slices());
  for (std::uint64_t round = 0;; ++round) {
    const std::vector<Pilot> pilots = executor_.map<Pilot>(pilot_tiles, [&](std::size_t tile, std::size_t) {
      Population population(action_, start_, width_, moves_);
      Schedule schedule = population.explore(key.branch(round).at_tile(tile),
                                             [&](const Stage&) { return !executor_.is_impatient(); });
      return Pilot{std::move(schedule), log_mean(population.log_weights())};
    });
    if (executor_.should_stop()) {
      schedule_ = {{1.0, start_.frequencies, 1.0}};
      return;
    }
    Eigen::ArrayXd logarithms(pilot_tiles);
    for (Index t = 0; t < logarithms.size(); ++t) logarithms[t] = pilots[t].log_integral;
    schedule_ = std::ranges::max(pilots, {}, &Pilot::log_integral).schedule;
    log_integral_ = std::fmax(log_mean(logarithms), known_log_integral);
    deficit_ = log_integral_ - logarithms.mean();
    const double room = most_tile_operations / (static_cast<double>(width_) * annealing_operations());
    if (!(deficit_ > most_deficit) || room < 2.0) return;
    double factor = std::min({std::max(1.3 * deficit_ / most_deficit, 2.0), room, 16.0});
    for (;
         factor >= 4.0 && width_ < widest && 2.0 * static_cast<double>(width_) * numbers < most_tile_numbers;
         factor /= 4.0) {
      width_ *= 2;
      moves_ *= 2;
    }
    moves_ = static_cast<int>(std::round(moves_ * factor));
  }
}

bool Annealer::is_sound() const { return deficit_ < sound_deficit; }

double Annealer::shortfall() const { return std::max(deficit_ - 2.0 * sound_deficit, 0.0); }

double Annealer::move_operations() const {
  return Population::leaps_for(last_stage()) * action_.operations();
}

double Annealer::least_operations(double error) const {
  // Even where each move renews every path, a stage that keeps 85% of them adds this to a path's variance.
  constexpr double variance_per_stage = 0.16;
  return variance_per_stage * static_cast<double>(stages()) / square(error) * annealing_operations();
}

double Annealer::annealing_operations() const {
  double leaps = 0.0;
  for (const Stage& stage : schedule_) leaps += Population::leaps_for(stage);
  return moves_ * leaps * action_.operations();
}

Population* Annealer::anneal(const RandomKey& key, std::size_t worker) {
  std::unique_ptr<Population>& population = populations_[worker];
  if (!population) population = std::make_unique<Population>(action_, start_, width_, moves_);
  const bool is_whole =
      population->anneal(key, schedule_, [&](const Stage&) { return !executor_.is_impatient(); });
  return is_whole ? population.get() : nullptr;
}

SamplerSetup following(SamplerSetup setup, std::size_t width) {
  setup.strata = nullptr;
  setup.segments = 1;
  setup.width = width;
  setup.device = Device::cpu;
  setup.executor = nullptr;
  return setup;
}

Eigen::ArrayXd follow(Population& population, Sampler& sampler, Ledger::Extras extras, const RandomKey& key) {
  extras.density = true;
  sampler.run({.key = key, .extras = extras, .followed = &population.paths()});
  const Eigen::ArrayXd logarithms = population.log_weights() + population.actions() +
                                    sampler.absolute_log_weights() + sampler.log_densities();
  return logarithms.isFinite().select(logarithms, -HUGE_VAL);
}

AnnealedSource::AnnealedSource(std::shared_ptr<Annealer> annealer, SamplerSetup setup, std::size_t workers)
    : annealer_(std::move(annealer)),
      pool_((setup.proposal = nullptr, following(setup, annealer_->width())), workers) {}

std::size_t AnnealedSource::looks() const {
  const double each = annealer_->move_operations() + 3.0 * Sampler::operations(pool_.setup());
  return 1 + static_cast<std::size_t>(details_share * annealer_->annealing_operations() / each);
}

PathSource::Traits AnnealedSource::traits() const {
  const double per_path = annealer_->annealing_operations() + 5.0 * Sampler::operations(pool_.setup());
  return {.width = annealer_->width(),
          .tile_operations = static_cast<double>(annealer_->width()) * per_path,
          .has_independent_paths = false,
          .is_annealed = true};
}

TileSums AnnealedSource::draw(const Measurement& measurement, const TileOrder& order, std::size_t worker) {
  Population* population = annealer_->anneal(order.key.branch(0), worker);
  if (population == nullptr) return {};
  TileSums sums;
  for (std::size_t look = 0; look < (order.with_details ? looks() : 1); ++look) {
    const TileOrder own{order.key.branch(1 + look), order.with_details, look == 0};
    if (look > 0) population->move(own.key.branch(9), annealer_->last_stage());
    const Eigen::ArrayXd log_weights =
        follow(*population, pool_[worker], measurement.extras_for(own), own.key);
    sums.add(measurement.measure(pool_[worker], log_weights, own));
  }
  return sums;
}

}  // namespace pathsum
