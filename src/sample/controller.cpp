#include "sample/controller.hpp"

#include <algorithm>

namespace pathsum {

PATHSUM_CARRIED_FIELDS(WeightedSums, log_scale, paths, sums, moduli, squares, fourths)
PATHSUM_CARRIED_FIELDS(TileSums, basic, halvings, details, log_weights, log_weight_squares, undefined_paths)

namespace {

constexpr double operations_per_wave = 2e10;
/// Spent on energies beyond what ln Z needs.
constexpr double spare_operations = 8e9;
/// With this many, the jackknife's own error is an eighth.
constexpr std::size_t ample_tiles = 32;
constexpr double paths_for_positions = 65536.0;
/// The most of a tolerance that systematic errors may leave no room for.
constexpr double systematic_share = 0.8;
constexpr double borne_slicing_share = 0.7;
constexpr double well_into_a_run = 0.2;
/// How often the paths are doubled for the sake of the error bar itself.
constexpr int most_extra_rounds = 5;

/// A sharp feature that moves the logarithm by the tolerance is hit this often in the tiles that look for
/// one.
constexpr double hits_at_tolerance = 6.0;
constexpr double most_first_halved_paths = 4096.0;

/// Energies cost two more evaluations of V, and halvings five, so most tiles of a long run go without.
std::size_t tiles_between_details(std::size_t tile) { return tile < 2048 ? 8 : 32; }

}  // namespace

Controller::Controller(const Study& study, Sources sources, Measurement measurement, const Terms& terms,
                       const RandomKey& key)
    : study_(study),
      sources_(std::move(sources)),
      measurement_(std::move(measurement)),
      terms_(terms),
      key_(key) {
  for (const auto& source : sources_) sums_.emplace_back(source->traits().role);
}

TileOrder Controller::order_for(std::size_t source, std::size_t tile) const {
  const PathSource::Traits traits = sources_[source]->traits();
  const Sums& sums = sums_[source];
  const double first_halved = std::min(hits_at_tolerance / tolerance(), most_first_halved_paths);
  const bool is_early =
      sums.restarts == 0 && (tile < 2 || static_cast<double>(tile * traits.width) < first_halved);
  return {.key = key_.branch(source).branch(sums.restarts).at_tile(tile),
          .with_details =
              measurement_.question().wants_details() &&
              (traits.is_annealed || tile < sums.detailed_tiles || tile % tiles_between_details(tile) == 0),
          .with_halvings = terms_.looks_between_slices &&
                           (traits.is_annealed || is_early || tile % (5 * tiles_between_details(tile)) == 5)};
}

void Controller::draw(std::size_t source, std::size_t tiles) {
  Sums& sums = sums_[source];
  Executor& executor = study_.executor;
  const double cost = sources_[source]->traits().tile_operations;
  // Every rank holds a whole wave's sums, so a wide run takes few tiles a worker.
  const auto breadth = static_cast<double>(executor.breadth());
  const auto wave =
      static_cast<std::size_t>(breadth * std::ceil(std::min(0.5 * terms_.pace * operations_per_wave / cost,
                                                            std::max(2048.0 / breadth, 8.0))));
  std::vector<TileOrder> orders(tiles);
  for (std::size_t t = 0; t < tiles; ++t) orders[t] = order_for(source, sums.basic.tiles() + t);
  for (std::size_t done = 0, count = 0; done < tiles && (sums.basic.tiles() < 4 || !executor.should_stop());
       done += count) {
    count = std::min(wave, tiles - done);
    const auto draw_one = [&](std::size_t t, std::size_t worker) {
      return sources_[source]->draw(measurement_, orders[done + t], worker);
    };
    for (const TileSums& tile : executor.share<TileSums>(count, draw_one)) {
      if (tile.basic.sums.size() == 0) return;
      sums.basic.add(tile.basic);
      if (tile.halvings.sums.size() > 0) sums.halvings.add(tile.halvings);
      if (tile.details.sums.size() > 0) sums.details.add(tile.details);
      sums.log_weights += tile.log_weights;
      sums.log_weight_squares += tile.log_weight_squares;
      sums.undefined_paths += tile.undefined_paths;
      operations_ += cost;
      if (sums.basic.tiles() <= sums.detailed_tiles) detail_operations_ += cost;
    }
  }
}

void Controller::draw_at_least(std::size_t tiles, const std::vector<double>& paths) {
  for (std::size_t s = 0; s < sources_.size(); ++s) {
    const PathSource::Traits traits = sources_[s]->traits();
    const std::size_t wanted =
        std::max(tiles, traits.is_annealed ? 0 : static_cast<std::size_t>(paths[s]) / traits.width);
    sums_[s].detailed_tiles = std::max(sums_[s].detailed_tiles, std::min(wanted, 2 * ample_tiles));
    draw(s, wanted - std::min(wanted, sums_[s].basic.tiles()));
  }
}

void Controller::restart(std::size_t source, std::size_t tiles) {
  Sums fresh(sources_[source]->traits().role);
  fresh.halvings = std::move(sums_[source].halvings);
  fresh.restarts = sums_[source].restarts + 1;
  fresh.detailed_tiles = tiles;
  sums_[source] = std::move(fresh);
  convergence_.clear();
  draw(source, tiles);
}

bool Controller::has_begun() const {
  return std::ranges::all_of(sums_, [](const Sums& sums) { return sums.basic.tiles() >= 2; });
}

std::vector<const Tally*> Controller::tallies(Tally Sums::* which) const {
  std::vector<const Tally*> list;
  list.reserve(sums_.size());
  for (const Sums& sums : sums_) list.push_back(&(sums.*which));
  return list;
}

Controller::Standing Controller::assess() const {
  Standing standing{extrapolate_slices(tallies(&Sums::basic), tallies(&Sums::halvings), terms_.windows,
                                       study_.system, measurement_.question().boundary)};
  // Over few tiles, the paths' own scatter gives the error more precisely than the jackknife.
  if (sums_.size() == 1 && sums_[0].basic.tiles() < ample_tiles &&
      sources_[0]->traits().has_independent_paths) {
    const WeightedSums& total = sums_[0].basic.total();
    standing.variances[0] = std::max(total.squares / std::norm(total.sums[0]) - 1.0 / total.paths, 0.0);
  }
  // V itself is rounded in double precision.
  const double fixed = std::hypot(terms_.rounding + 1e-15 * std::abs(standing.logarithm), unresolved_);
  standing.systematic = std::hypot(standing.slicing.error, fixed);
  const auto room_beside = [&](double slicing) {
    const double taken = std::min(std::hypot(slicing, fixed), systematic_share * tolerance());
    return std::min(std::sqrt(square(tolerance()) - square(taken)),
                    measurement_.question().most_statistical_error);
  };
  standing.wanted = room_beside(standing.slicing.error);
  standing.hoped = room_beside(standing.slicing.certain_error);
  return standing;
}

std::optional<Index> Controller::finer_slices(const Standing& standing) const {
  const double allowed = slicing_share * tolerance();
  // Well into a run, more paths make room for a little more error at less cost than starting over.
  const bool is_well_in = operations_ > well_into_a_run * remaining_operations(standing) &&
                          sums_[0].basic.tiles() > 4 * ample_tiles;
  const double borne = is_well_in ? borne_slicing_share * tolerance() : allowed;
  const bool is_lost = !std::isfinite(standing.slicing.error) && std::isfinite(standing.statistical());
  // Once the paths suffice for the rest, noise in the slicing error is cheaper to lower by more slices.
  const bool holds_up = standing.systematic > systematic_share * tolerance() &&
                        standing.statistical() < 0.3 * tolerance() && standing.slicing.error > allowed &&
                        sums_[0].basic.tiles() > 4 * ample_tiles;
  if (!(standing.slicing.certain_error > borne || is_lost || holds_up)) return std::nullopt;
  const Index slices = more_slices(terms_.slices, standing.slicing, allowed);
  return slices <= terms_.most_slices ? std::optional(slices) : std::nullopt;
}

double Controller::tail_count() const {
  const Eigen::ArrayXd weights = shares();
  double variance = 0.0;
  double scatter = 1e-300;
  for (std::size_t s = 0; s < sums_.size(); ++s) {
    if (sources_[s]->traits().is_annealed) continue;
    const WeightedSums& total = sums_[s].basic.total();
    const double factor = total.moduli > 0.0 ? square(weights[static_cast<Index>(s)] / total.moduli) : 0.0;
    variance += factor * total.squares;
    scatter += square(factor) * total.fourths;
  }
  return variance > 0.0 ? square(variance) / scatter : HUGE_VAL;
}

bool Controller::has_heavy_tiles() const {
  return sources_.back()->traits().is_annealed && (sums_.back().basic.tiles() < ample_tiles ||
                                                   sums_.back().basic.tail_count_of_bins() < min_tail_count);
}

double Controller::paths() const {
  double paths = 0.0;
  for (std::size_t s = 0; s < sums_.size(); ++s)
    paths += sums_[s].tiles() * static_cast<double>(sources_[s]->traits().width);
  return paths;
}

/// By what factor the paths with details should grow for the energy and heat capacity to keep up with ln Z.
double Controller::details_shortfall() const {
  const Question& question = measurement_.question();
  if (detail_operations_ > terms_.pace * spare_operations || sources_.back()->traits().is_annealed)
    return 0.0;
  if (!question.wants_energy)
    return question.wants_positions ? paths_for_positions / sums_[0].details.total().paths : 0.0;
  const auto [energy, heat_capacity] = measurement_.energy_errors(tallies(&Sums::details));
  const auto d = static_cast<double>(study_.system.dimensions());
  const double allowance = d * std::max(tolerance(), 5e-4 * std::sqrt(d));
  return square(std::max(energy / (6.0 * allowance), heat_capacity / (24.0 * allowance)));
}

Eigen::ArrayXd Controller::tiles_needed(const Standing& standing) const {
  // Neyman's allocation: tiles in proportion to a source's scatter over the root of its cost.
  Eigen::ArrayXd needed(sums_.size());
  double total = 0.0;
  for (Index s = 0; s < needed.size(); ++s) {
    const double scatter = std::sqrt(standing.variances[s] * sums_[s].tiles());
    const double root_cost = std::sqrt(sources_[s]->traits().tile_operations);
    needed[s] = scatter / root_cost;
    total += scatter * root_cost;
  }
  return needed * total / square(standing.hoped);
}

Eigen::ArrayXd Controller::paths_foreseen(const Standing& standing) const {
  Eigen::ArrayXd paths = tiles_needed(standing);
  for (Index s = 0; s < paths.size(); ++s)
    paths[s] = std::fmax(paths[s], sums_[s].tiles()) * static_cast<double>(sources_[s]->traits().width);
  return paths;
}

double Controller::remaining_operations(const Standing& standing) const {
  const Eigen::ArrayXd needed = tiles_needed(standing);
  double remaining = 0.0;
  for (Index s = 0; s < needed.size(); ++s)
    remaining += std::max(needed[s] - sums_[s].tiles(), 0.0) * sources_[s]->traits().tile_operations;
  return std::isnan(remaining) ? HUGE_VAL : remaining;
}

void Controller::grow(const Eigen::ArrayXd& needed, double growth, double for_details) {
  for (std::size_t s = 0; s < sums_.size(); ++s) {
    const double have = sums_[s].tiles();
    const double need = needed[static_cast<Index>(s)];
    const double for_error = need < have ? 0.0 : std::clamp(1.03 * need, 1.05 * have, 3.0 * have);
    if (for_details > 1.0) {
      sums_[s].detailed_tiles = static_cast<std::size_t>(
          std::ceil(have + (for_details - 1.0) * static_cast<double>(sums_[s].details.tiles())));
    }
    const double for_limit =
        have + 40.0 * terms_.pace * operations_per_wave / sources_[s]->traits().tile_operations;
    draw(s,
         static_cast<std::size_t>(std::ceil(std::min(std::max(for_error, growth * have), for_limit) - have)));
  }
}

Controller::Outcome Controller::run(double patience) {
  for (int extra_rounds = 0; !study_.executor.should_stop();) {
    const Standing standing = assess();
    if (finer_slices(standing)) return Outcome::needs_slices;
    if (!std::isfinite(standing.statistical())) return Outcome::uneven;
    if (convergence_.empty() || convergence_.back().paths < paths())
      convergence_.push_back({paths(), standing.logarithm.real(), standing.error()});
    study_.executor.report("sampling", square(standing.wanted / standing.statistical()));

    const Eigen::ArrayXd needed = tiles_needed(standing);
    bool has_widened = false;
    for (std::size_t s = 0; s < sources_.size(); ++s) {
      if (!sources_[s]->widen_for(needed[static_cast<Index>(s)] *
                                  static_cast<double>(sources_[s]->traits().width)))
        continue;
      has_widened = true;
      restart(s, ample_tiles);
    }
    if (has_widened) continue;
    // Even a hopeless run draws enough for an error bar.
    const double remaining = remaining_operations(standing);
    if (remaining > patience ||
        (operations_ + remaining > terms_.most_operations && operations_ > 0.02 * terms_.most_operations))
      return Outcome::uneven;

    const double shortfall = details_shortfall();
    const double for_details = shortfall > 1.0 ? std::min(1.1 * shortfall, 2.0) : 1.0;
    double growth = for_details;
    const bool is_met = standing.statistical() <= standing.wanted;
    const bool has_heavy_tail = has_heavy_paths() || has_heavy_tiles();
    const bool is_noisy = !measurement_.question().is_sliced &&
                          standing.slicing.certain_error < tolerance() && standing.error() > tolerance() &&
                          standing.slicing.error > slicing_share * tolerance();
    if (is_met && has_heavy_tail && operations_ > patience) return Outcome::uneven;
    if (is_met && (has_heavy_tail || is_noisy) && extra_rounds++ < most_extra_rounds) growth = 2.0;
    if (is_met && growth == 1.0) {
      if (has_heavy_tail) return Outcome::uneven;
      return standing.error() <= tolerance() ? Outcome::met : Outcome::exhausted;
    }
    if (!is_met && standing.statistical() <= standing.hoped) growth = std::max(growth, 1.15);
    grow(is_met ? Eigen::ArrayXd::Zero(needed.size()).eval() : needed, growth, for_details);
  }
  return Outcome::exhausted;
}

void Controller::run_blind() {
  // Beyond this many times their own number, the deciding paths can't say how many are needed.
  constexpr double foresight = 12.0;
  constexpr double for_heavy_tail = 4.0;
  Eigen::ArrayXd have(sums_.size());
  double budget = 0.0;
  for (Index s = 0; s < have.size(); ++s) {
    have[s] = sums_[s].tiles();
    budget += have[s] * sources_[s]->traits().tile_operations;
  }
  const Eigen::ArrayXd fewest = have;
  Eigen::ArrayXd needed;
  for (;; have *= 2.0, budget *= 2.0) {
    const Standing standing = assess();
    needed = tiles_needed(standing) * square(standing.hoped / tolerance());
    needed = needed.isFinite().select(needed, 0.0).max(has_heavy_paths() ? for_heavy_tail * have : fewest);
    needed = needed.min(have * terms_.most_operations / budget).max(fewest);
    if ((needed < foresight * have).all() || study_.executor.should_stop()) break;
    grow(have, 2.0, 1.0);
  }
  for (std::size_t s = 0; s < sums_.size(); ++s)
    restart(s, static_cast<std::size_t>(std::ceil(needed[static_cast<Index>(s)])));
}

}  // namespace pathsum
