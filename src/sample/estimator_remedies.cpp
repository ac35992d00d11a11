// What an Estimator does when an audit fails, or a scheme turns out to be too slow.
#include <algorithm>
#include <utility>

#include "sample/estimator.hpp"
#include "sample/work_limits.hpp"

namespace pathsum {
namespace {

/// Up to this many tolerances, a few witnesses make the verdict, and more are called before much is spent on
/// it.
constexpr double narrow_miss = 4.0;
/// With fewer paths than this behind the variance, the weights' tail is likely to go on beyond those drawn.
/// Annealed paths lie in that tail, and teach a generator to cover it.
constexpr double ragged_tail_count = 30.0;
constexpr int most_lessons = 2;
/// Beyond this variance of the log weight, a generator's paths have too little in common with annealed ones.
constexpr double widest_bridge = 40.0;
/// What the generator missed is made at least this share of the paths that it learns from.
constexpr double least_missed_share = 0.3;
constexpr Index guiding_points = 4096;

}  // namespace

std::vector<PlannedDraws> Estimator::planned_draws(const Attempt& attempt) const {
  const Eigen::ArrayXd paths = attempt.controller->paths_foreseen(attempt.controller->assess());
  std::vector<PlannedDraws> run;
  for (const Stratum* stratum : strata_of(attempt.scheme)) {
    const double affordable = pace_ * max_operations / Sampler::operations(stratum->setup());
    run.push_back(
        {stratum->setup(), std::clamp(paths[std::ssize(run)], min_paths, std::max(affordable, min_paths))});
  }
  return run;
}

void Estimator::examine(Attempt& attempt, bool is_rough) {
  if (study_.executor.should_stop()) return;
  if (is_annealed(attempt.scheme)) return attempt.controller->allow_for(annealer_->shortfall());
  // A rough generator's cost says little of the run's.
  const double foreseen = is_rough ? 0.0 : std::min(attempt.cost / pace_, patience);
  std::vector<SamplerSetup> rivals;
  for (std::size_t s = 0; attempt.scheme == Scheme::learned && s < surveyed_.size(); ++s)
    rivals.push_back(surveyed_[s]->setup());
  const std::vector<PlannedDraws> run = planned_draws(attempt);
  const Auditor::Verdict verdict = auditor_->examine(run, foreseen, rivals);
  attempt.missed = verdict.missed;
  const bool is_cheap =
      Finding::more_draws * (attempt.cost + attempt.controller->operations()) < pace_ * patience;
  if (!passes(attempt) && is_cheap && verdict.missed_with_more < unresolved_share * question_.tolerance) {
    attempt.missed = verdict.missed_with_more;
    std::vector<double> paths;
    paths.reserve(run.size());
    for (const PlannedDraws& draws : run) paths.push_back(Finding::more_draws * draws.paths);
    if (!is_rough) attempt.controller->draw_at_least(min_tiles, paths);
  }
  attempt.controller->allow_for(*attempt.missed);
}

bool Estimator::passes(const Attempt& attempt) const {
  return !(attempt.missed > unresolved_share * question_.tolerance);
}

void Estimator::learn_from_annealing(const Attempt& failed) {
  ++tried_.lessons;
  auto [paths, is_missed] = auditor_->lesson(planned_draws(failed), patience);
  if (paths.tiles.empty()) return;
  const RandomKey key = question_.key.branch(++turn_);
  replayed_ = std::move(paths);
  if (!learned_)
    learned_guide_ =
        guide_over_points(study_.system, replayed_.points(guiding_points, key.branch(0)), question_.boundary);
  const double share = is_missed.select(replayed_.weights, 0.0).sum();
  if (share > 0.0 && share < least_missed_share)
    replayed_.weights *= is_missed.select(least_missed_share / share, Eigen::ArrayXd::Ones(is_missed.size()));
  if (!learned_) {
    learned_ = std::make_unique<Stratum>(study_, question_, learned_guide_, key.branch(1));
    learned_->replay(replayed_);
    if (inherited_.learned) learned_->inherit(*inherited_.learned);
    slices_ = std::max(slices_, first_slices(learned_guide_.quickness.maxCoeff()));
  }
  train(Scheme::learned, true);
}

bool Estimator::is_better(const Attempt& other, const Attempt& attempt) const {
  if (passes(other) != passes(attempt)) return passes(other);
  return passes(other) ? other.cost < attempt.cost : other.missed < attempt.missed;
}

bool Estimator::is_ragged(const Attempt& attempt) const {
  if (is_annealed(attempt.scheme) || tried_.lessons > 0 || study_.landscape.lets_paths_escape) return false;
  const Controller::Standing standing = attempt.controller->assess();
  // The count grows as a run goes on, if the tail ends at all.
  const bool is_finished = standing.statistical() <= standing.wanted;
  return attempt.controller->tail_count() < (is_finished ? ragged_tail_count : min_tail_count) &&
         standing.statistical() > 0.1 * question_.tolerance;
}

void Estimator::mend(Attempt& attempt) {
  Executor& executor = study_.executor;
  if (!passes(attempt) && attempt.missed < narrow_miss * question_.tolerance &&
      !std::exchange(tried_.more_witnesses, true)) {
    auditor_->call_more_witnesses(strata_of(attempt.scheme)[0]->setup(),
                                  std::min(attempt.cost / pace_, patience));
    examine(attempt, false);
  }
  const auto has_many_strata = [&] {
    return !learned_ && strata_of(attempt.scheme).size() > 1 && attempt.cost > pace_ * patience;
  };
  while ((!passes(attempt) || has_many_strata() || is_ragged(attempt)) && tried_.lessons < most_lessons &&
         !executor.should_stop()) {
    const bool is_ragged_first = is_ragged(attempt);
    learn_from_annealing(attempt);
    if (executor.should_stop() || !learned_) return;
    train(Scheme::learned, false);
    Attempt learned = settle(Scheme::learned, false);
    examine(learned, false);
    if (is_ragged_first) attempt.cost = std::max(attempt.cost, pace_ * patience);
    // Training has changed the generator under an attempt of the same scheme.
    if (executor.should_stop() || attempt.scheme == Scheme::learned || attempt.slices != slices_ ||
        is_better(learned, attempt))
      attempt = std::move(learned);
  }
}

void Estimator::reconsider(Attempt& attempt) {
  if (is_annealed(attempt.scheme) || study_.landscape.lets_paths_escape || study_.executor.should_stop()) {
    tried_.annealing = true;
    return;
  }
  mend(attempt);
  if (passes(attempt) && attempt.cost <= pace_ * patience) return;
  const bool is_first_time = !std::exchange(tried_.annealing, true);
  if (passes(attempt)) {
    // Nothing beats one generator with even weights.
    const std::vector<Stratum*> strata = strata_of(attempt.scheme);
    const bool is_even =
        strata.size() == 1 && strata[0]->variance() < 1.0 && !attempt.controller->has_heavy_paths();
    if (is_even || !is_first_time) return;
  }
  if (slices_ * study_.system.dimensions() > largest_annealed_path) return;
  for (const Scheme scheme : {Scheme::joined, Scheme::annealed}) {
    if ((passes(attempt) && attempt.cost < pace_ * patience) || study_.executor.should_stop()) break;
    if (scheme == Scheme::joined && strata_of(scheme)[0]->variance() > widest_bridge) continue;
    train(scheme, false);
    const Annealer& annealer = prepare_annealer();
    const bool is_dear = scheme == Scheme::annealed && passes(attempt) &&
                         annealer.least_operations(error_for(1.0)) > attempt.cost;
    if (!annealer.is_sound() || is_dear) continue;
    Attempt other = begin(scheme, false);
    if (!study_.executor.should_stop() && is_better(other, attempt)) attempt = std::move(other);
  }
}

Result Estimator::finish(Scheme scheme) {
  using enum Controller::Outcome;
  Executor& executor = study_.executor;
  for (;; scheme = attempt_.scheme) {
    train(scheme, false);
    attempt_ = settle(scheme, false);
    examine(attempt_, false);
    if (executor.should_stop()) break;
    if (!passes(attempt_) || attempt_.cost > pace_ * patience || is_ragged(attempt_)) reconsider(attempt_);
    Controller::Outcome outcome = met;
    for (;; reconsider(attempt_)) {
      Controller& controller = *attempt_.controller;
      const bool is_last_resort = tried_.annealing || attempt_.cost > pace_ * patience;
      outcome = controller.run(is_last_resort ? HUGE_VAL : pace_ * patience);
      if ((outcome != uneven && (outcome != met || !is_ragged(attempt_))) || tried_.annealing) break;
      const double remaining = controller.remaining_operations(controller.assess());
      // A ragged answer is worth a cheap second try, and one that can't be trusted is worth any.
      attempt_.cost =
          outcome == met ? pace_ * patience : (remaining > pace_ * patience ? remaining : HUGE_VAL);
    }
    if (outcome != needs_slices) break;
    slices_ = attempt_.controller->finer_slices(attempt_.controller->assess()).value();
  }
  return conclude();
}

}  // namespace pathsum
