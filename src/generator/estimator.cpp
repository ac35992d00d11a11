#include "generator/estimator.hpp"

#include <algorithm>

#include "generator/routes.hpp"

namespace pathsum {

PATHSUM_CARRIED_FIELDS(WeightedSums, log_scale, paths, sums, moduli, squares, fourths)
PATHSUM_CARRIED_FIELDS(Measurement::Tile, basic, details, log_weight_sum, log_weight_squares, undefined_paths)

namespace {

/// About two minutes on two cores. --max-seconds replaces it.
constexpr double max_operations = 1.5e13;
constexpr double operations_per_wave = 2e10;
/// Spent on energies beyond what ln Z needs.
constexpr double spare_operations = 8e9;
constexpr std::size_t min_tiles = 32;
constexpr double min_paths = 8192.0;
constexpr Index max_table_entries = 8'000'000;

/// Enough to see the weights' tail. Costly paths with even weights make do with fewer.
std::size_t first_tiles(const SamplerSetup& setup, double variance) {
  const double affordable = variance < 0.1 ? spare_operations / Sampler::operations(setup) : min_paths;
  return std::max(min_tiles, static_cast<std::size_t>(std::min(min_paths, affordable)) / setup.width);
}

/// Energies cost two more evaluations of V, so most tiles of a long run go without.
bool is_due_details(std::size_t tile) { return tile % (tile < 2048 ? 8 : 32) == 0; }

}  // namespace

Estimator::Estimator(const Study& study, const Question& question, const Lessons& lessons)
    : study_(study),
      question_(question),
      inherited_(lessons),
      layout_(question.ends != nullptr
                  ? open_strata(study.system, study.landscape, *question.ends)
                  : closed_strata(study.system, study.landscape, question.beta, question.tolerance)),
      measurement_(study, question_, layout_),
      pace_(pace_of(study.options.device)),
      slices_(first_slices()) {}

Index Estimator::first_slices() const {
  const double fewest = question_.ends != nullptr ? 16.0 : 8.0;
  if (study_.options.slices) return multiple_of_four(std::max<double>(*study_.options.slices, 8.0));
  double fastest = 0.0;
  for (const std::vector<Guide>& guides : layout_.guides)
    fastest = std::max(fastest, guides.back().quickness.maxCoeff());
  const double most =
      static_cast<double>(max_table_entries) / static_cast<double>(study_.system.dimensions());
  return multiple_of_four(std::clamp(1.6 * question_.beta * fastest, fewest, most));
}

Vector Estimator::shares() const {
  Eigen::ArrayXd logarithms(strata_.size());
  for (std::size_t s = 0; s < strata_.size(); ++s) {
    const bool is_sampled = !sums_.empty() && sums_[s].basic.total().moduli > 0.0;
    logarithms[static_cast<Index>(s)] = strata_[s]->bound();
    if (!is_sampled) continue;
    const WeightedSums& total = sums_[s].basic.total();
    logarithms[static_cast<Index>(s)] = total.log_scale + std::log(total.moduli / total.paths);
  }
  const Eigen::ArrayXd weights = (logarithms.max(-1e300) - std::max(logarithms.maxCoeff(), -1e300)).exp();
  return weights / weights.sum();
}

void Estimator::choose_guides() {
  for (std::size_t s = 0; s < layout_.guides.size(); ++s) {
    std::unique_ptr<Stratum> best;
    // A training can stall by bad luck, and in a few coordinates another costs little.
    const std::vector<Guide>& guides = layout_.guides[s];
    const bool retries = study_.system.dimensions() <= 3 && question_.ends != nullptr && guides[0].is_broad;
    for (std::size_t attempt = 0; attempt < guides.size() + (retries ? 3 : 0); ++attempt) {
      auto stratum = std::make_unique<Stratum>(study_, question_, layout_, s,
                                               guides[attempt < guides.size() ? attempt : 0], attempt);
      if (inherited_.size() == layout_.guides.size() && inherited_[s]) stratum->inherit(*inherited_[s]);
      stratum->prepare(slices_, question_.tolerance, true);
      if (!best || stratum->bound() > best->bound()) best = std::move(stratum);
      if ((best->variance() < 1.0 && best->setup().guide == guides.data()) || study_.executor.should_stop())
        break;
    }
    strata_.push_back(std::move(best));
  }
}

void Estimator::prepare(bool is_rough) {
  const Vector weights = shares();
  const double error = std::min(0.85 * question_.tolerance, loosest_statistical_error);
  for (std::size_t s = 0; s < strata_.size(); ++s) {
    strata_[s]->prepare(slices_, error / std::sqrt(std::max(weights[static_cast<Index>(s)], 1e-4)), is_rough);
  }
}

double Estimator::tile_operations(std::size_t stratum) const {
  const SamplerSetup& setup = pools_[stratum].setup();
  return static_cast<double>(setup.width) * Sampler::operations(setup);
}

void Estimator::sample(std::size_t stratum, std::size_t tiles) {
  Sums& sums = sums_[stratum];
  const RandomKey key = question_.key.branch(attempt_).branch(stratum);
  const bool has_details = question_.wants_energy || question_.wants_positions;
  const double cost = tile_operations(stratum);
  // Every rank holds a whole wave's sums, so a wide run takes few tiles a worker.
  const auto breadth = static_cast<double>(study_.executor.breadth());
  const auto wave =
      static_cast<std::size_t>(breadth * std::ceil(std::min(0.5 * pace_ * operations_per_wave / cost,
                                                            std::max(2048.0 / breadth, 8.0))));
  for (std::size_t done = 0; done < tiles && (sums.basic.tiles() < 4 || !study_.executor.should_stop());) {
    const std::size_t first = sums.basic.tiles();
    const std::size_t count = std::min(wave, tiles - done);
    const auto results =
        study_.executor.share<Measurement::Tile>(count, [&](std::size_t t, std::size_t worker) {
          const bool with_details =
              has_details && (first + t < sums.detailed_tiles || is_due_details(first + t));
          Sampler& sampler = pools_[stratum][worker];
          const bool is_whole = sampler.run(
              {.key = key.at_tile(first + t), .measures_energy = with_details && question_.wants_energy});
          return is_whole ? measurement_.measure(sampler, with_details) : Measurement::Tile{};
        });
    for (const Measurement::Tile& tile : results) {
      if (tile.basic.paths == 0.0) return;
      sums.basic.add(tile.basic);
      if (tile.details.paths > 0.0) sums.details.add(tile.details);
      sums.log_weights += tile.log_weight_sum;
      sums.log_weight_squares += tile.log_weight_squares;
      sums.undefined_paths += tile.undefined_paths;
      operations_ += cost;
      if (sums.basic.tiles() <= sums.detailed_tiles) detail_operations_ += cost;
    }
    done += count;
  }
}

std::vector<const Tally*> Estimator::tallies(Tally Sums::* which) const {
  std::vector<const Tally*> list;
  list.reserve(sums_.size());
  for (const Sums& sums : sums_) list.push_back(&(sums.*which));
  return list;
}

Estimator::Standing Estimator::assess() const {
  const System& system = study_.system;
  Standing standing{extrapolate_slices(tallies(&Sums::basic), strata_[0]->setup().windows, system)};
  // Fluctuations are held in single precision, and V is rounded in double.
  const Guide& guide = *strata_[0]->setup().guide;
  const double rounding =
      4e-8 * (static_cast<double>(system.dimensions()) + question_.beta * guide.quickness.sum()) +
      1e-15 * std::abs(standing.logarithm);
  standing.systematic = std::hypot(standing.slicing.error, rounding);
  const auto room_beside = [&](double slicing) {
    const double taken = std::min(std::hypot(slicing, rounding), 0.8 * question_.tolerance);
    return std::min(std::sqrt(square(question_.tolerance) - square(taken)), loosest_statistical_error);
  };
  standing.wanted = room_beside(standing.slicing.error);
  standing.hoped = room_beside(standing.slicing.certain_error);
  return standing;
}

std::optional<Index> Estimator::finer_slices(const Standing& standing) const {
  const double allowed = slicing_share * question_.tolerance;
  const bool is_lost = !std::isfinite(standing.slicing.error) && std::isfinite(standing.statistical());
  // Once the paths suffice for the rest, noise in the slicing error is cheaper to lower by more slices.
  const bool holds_up = standing.systematic > 0.8 * question_.tolerance &&
                        standing.statistical() < 0.3 * question_.tolerance &&
                        standing.slicing.error > allowed && sums_[0].basic.tiles() > 4 * min_tiles;
  if (study_.options.slices || !(standing.slicing.certain_error > allowed || is_lost || holds_up))
    return std::nullopt;
  const Index slices = more_slices(slices_, standing.slicing, allowed);
  const bool is_affordable =
      study_.options.max_seconds || tile_operations(0) * 3.0 * min_tiles < pace_ * max_operations;
  if (slices * study_.system.dimensions() > max_table_entries || !is_affordable) return std::nullopt;
  return slices;
}

double Estimator::tail_count() const {
  const Vector weights = shares();
  double variance = 0.0;
  double scatter = 1e-300;
  for (std::size_t s = 0; s < sums_.size(); ++s) {
    const WeightedSums& total = sums_[s].basic.total();
    const double factor = total.moduli > 0.0 ? square(weights[static_cast<Index>(s)] / total.moduli) : 0.0;
    variance += factor * total.squares;
    scatter += square(factor) * total.fourths;
  }
  return square(variance) / scatter;
}

/// By what factor the paths with details should grow for the energy and heat capacity to keep up with ln Z.
double Estimator::details_shortfall() const {
  if (detail_operations_ > pace_ * spare_operations) return 0.0;
  if (!question_.wants_energy)
    return question_.wants_positions ? 65536.0 / sums_[0].details.total().paths : 0.0;
  const auto [energy, heat_capacity] = measurement_.energy_errors(tallies(&Sums::details));
  const auto d = static_cast<double>(study_.system.dimensions());
  const double allowance = d * std::max(question_.tolerance, 5e-4 * std::sqrt(d));
  return square(std::max(energy / (6.0 * allowance), heat_capacity / (24.0 * allowance)));
}

std::vector<double> Estimator::tiles_needed(const Standing& standing) const {
  // Neyman's allocation: tiles in proportion to a stratum's scatter over the root of its cost.
  std::vector<double> needed(strata_.size());
  double total = 0.0;
  for (std::size_t s = 0; s < needed.size(); ++s) {
    const double scatter =
        std::sqrt(standing.variances[static_cast<Index>(s)] * static_cast<double>(sums_[s].basic.tiles()));
    needed[s] = scatter / std::sqrt(tile_operations(s));
    total += scatter * std::sqrt(tile_operations(s));
  }
  for (double& tiles : needed) tiles *= total / square(standing.hoped);
  return needed;
}

bool Estimator::widen_tiles(const std::vector<double>& needed) {
  bool has_widened = false;
  for (std::size_t s = 0; s < needed.size(); ++s) {
    SamplerSetup setup = pools_[s].setup();
    const std::size_t width = tile_width(setup, needed[s] * static_cast<double>(setup.width));
    if (width < 4 * setup.width) continue;
    has_widened = true;
    setup.width = width;
    ++attempt_;
    pools_[s] = SamplerPool(setup, study_.executor.workers());
    sums_[s] = {.detailed_tiles = min_tiles};
    convergence_.clear();
    sample(s, min_tiles);
  }
  return has_widened;
}

std::optional<Index> Estimator::sample_to_tolerance(bool is_rough) {
  ++attempt_;
  sums_.assign(strata_.size(), {});
  pools_.clear();
  convergence_.clear();
  detail_operations_ = 0.0;
  for (std::size_t s = 0; s < strata_.size(); ++s) {
    SamplerSetup setup = strata_[s]->setup();
    setup.windows = strata_[0]->setup().windows;
    pools_.emplace_back(setup, study_.executor.workers());
    const std::size_t tiles =
        is_rough ? std::max<std::size_t>(8, 2048 / setup.width) : first_tiles(setup, strata_[s]->variance());
    sums_[s].detailed_tiles = tiles;
    sample(s, tiles);
  }
  for (int extra_rounds = 0; !study_.executor.should_stop();) {
    const Standing standing = assess();
    if (const std::optional<Index> finer = finer_slices(standing)) return finer;
    if (is_rough || !std::isfinite(standing.statistical())) break;
    double paths = 0.0;
    for (const Sums& sums : sums_) paths += sums.basic.total().paths;
    convergence_.push_back(
        {paths, standing.logarithm.real(), std::hypot(standing.statistical(), standing.systematic)});
    study_.executor.report("sampling", square(standing.wanted / standing.statistical()));

    const std::vector<double> needed = tiles_needed(standing);
    if (widen_tiles(needed)) continue;
    double remaining = 0.0;
    for (std::size_t s = 0; s < needed.size(); ++s) {
      remaining +=
          std::max(needed[s] - static_cast<double>(sums_[s].basic.tiles()), 0.0) * tile_operations(s);
    }
    const bool is_hopeless =
        operations_ + remaining > pace_ * max_operations && operations_ > 0.02 * pace_ * max_operations;
    if (is_hopeless && !study_.options.max_seconds) break;

    const double shortfall = details_shortfall();
    const double for_details = shortfall > 1.0 ? std::min(1.1 * shortfall, 2.0) : 1.0;
    double growth = for_details;
    const bool is_met = standing.statistical() <= standing.wanted;
    const bool is_noisy = standing.slicing.certain_error < question_.tolerance &&
                          standing.systematic > 0.8 * question_.tolerance &&
                          std::hypot(standing.statistical(), standing.systematic) > question_.tolerance;
    if (is_met && (tail_count() < min_tail_count || is_noisy) && extra_rounds++ < 5) growth = 2.0;
    if (is_met && growth == 1.0) break;
    if (!is_met && standing.statistical() <= standing.hoped) growth = std::max(growth, 1.15);
    for (std::size_t s = 0; s < needed.size(); ++s) {
      const auto have = static_cast<double>(sums_[s].basic.tiles());
      const double for_error =
          is_met || needed[s] < have ? 0.0 : std::clamp(1.03 * needed[s], 1.05 * have, 3.0 * have);
      if (for_details > 1.0)
        sums_[s].detailed_tiles = static_cast<std::size_t>(
            std::ceil(have + (for_details - 1.0) * static_cast<double>(sums_[s].details.tiles())));
      const double for_limit = have + 40.0 * pace_ * operations_per_wave / tile_operations(s);
      sample(s, static_cast<std::size_t>(
                    std::ceil(std::min(std::max(for_error, growth * have), for_limit) - have)));
    }
  }
  return std::nullopt;
}

Result Estimator::run() {
  choose_guides();
  for (bool is_rough = true;;) {
    const std::optional<Index> finer = sample_to_tolerance(is_rough);
    if (study_.executor.should_stop() || (!finer && !is_rough)) return conclude();
    is_rough = is_rough && finer && *finer > 2 * slices_;
    slices_ = finer.value_or(slices_);
    prepare(is_rough);
  }
}

Lessons Estimator::lessons() const {
  Lessons lessons;
  for (const auto& stratum : strata_) lessons.push_back(stratum->proposal());
  return lessons;
}

}  // namespace pathsum
