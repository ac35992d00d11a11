#include "sample/estimator.hpp"

#include <algorithm>
#include <utility>

#include "generator/routes.hpp"
#include "sample/work_limits.hpp"
#include "stats/weights.hpp"

namespace pathsum {
namespace {

constexpr double rough_paths = 2048.0;
/// Costly paths with weights as even as this make do with fewer than `min_paths`, as many as these operations
/// buy.
constexpr double even_variance = 0.1;
constexpr double spare_operations = 8e9;
constexpr std::size_t rough_tiles = 8;
constexpr Index max_table_entries = 8'000'000;

/// Training on may mend a little. Beyond this many tolerances, a rough generator is given up at once.
constexpr double clear_miss = 2.0;
constexpr Index framing_points = 1024;
/// More generators are not joined, as each follows the others' paths.
constexpr std::size_t most_joined = 4;

Question with_fixed_slices(Question question, const Options& options) {
  if (options.slices) question.slices = multiple_of_four(std::max(*options.slices, 8));
  return question;
}

}  // namespace

Estimator::Estimator(const Study& study, const Question& question, Lessons lessons)
    : study_(study),
      question_(with_fixed_slices(question, study.options)),
      inherited_(std::move(lessons)),
      layout_(question.boundary.is_closed()
                  ? closed_strata(study.system, study.landscape, question.boundary.beta, question.tolerance)
                  : open_strata(study.system, study.landscape, question.boundary.ends())),
      pace_(pace_of(study.options.device)) {
  for (const std::vector<Guide>& guides : layout_.guides)
    slices_ = std::max(slices_, first_slices(guides.back().quickness.maxCoeff()));
}

Index Estimator::first_slices(double fastest) const {
  constexpr double slices_per_radian = 1.6;
  const double fewest = question_.boundary.is_closed() ? 8.0 : 16.0;
  if (question_.slices) return *question_.slices;
  const double most =
      static_cast<double>(max_table_entries) / static_cast<double>(study_.system.dimensions());
  return multiple_of_four(std::clamp(question_.boundary.beta * fastest * slices_per_radian, fewest, most));
}

std::vector<Stratum*> Estimator::strata_of(Scheme scheme) const {
  if (scheme != Scheme::surveyed && learned_) return {learned_.get()};
  std::vector<Stratum*> strata;
  strata.reserve(surveyed_.size());
  for (const auto& stratum : surveyed_) strata.push_back(stratum.get());
  return strata;
}

const SamplerSetup& Estimator::main_setup() const {
  return attempt_.scheme == Scheme::annealed ? annealed_setup_ : strata_of(attempt_.scheme)[0]->setup();
}

double Estimator::error_for(double share) const {
  // A share is not known well until its generator has had a little training.
  constexpr double least_share = 1e-4;
  return std::min(0.85 * question_.tolerance, question_.most_statistical_error) /
         std::sqrt(std::max(share, least_share));
}

void Estimator::choose_guides() {
  Eigen::ArrayXd bounds(layout_.guides.size());
  double operations = 0.0;
  for (std::size_t s = 0; s < layout_.guides.size(); ++s) {
    std::unique_ptr<Stratum> best;
    for (const Guide& guide : layout_.guides[s]) {
      auto stratum =
          std::make_unique<Stratum>(study_, question_, guide, question_.key.branch(++turn_), &layout_, s);
      if (inherited_.surveyed.size() == layout_.guides.size() && inherited_.surveyed[s])
        stratum->inherit(*inherited_.surveyed[s]);
      stratum->prepare(slices_, error_for(layout_.rough_shares[s]), true);
      operations += stratum->training().operations;
      if (!best || stratum->bound() > best->bound()) best = std::move(stratum);
      if (best->variance() < 1.0 || study_.executor.should_stop()) break;
    }
    bounds[static_cast<Index>(s)] = std::max(best->bound(), -1e300);
    surveyed_.push_back(std::move(best));
    // The strata that are left would each cost about as much as these, in proportion to their shares.
    const auto effort = [&](std::size_t other) {
      return std::min(1.0, square(loosest_statistical_error / error_for(layout_.rough_shares[other])));
    };
    double done = 0.0;
    double left = 0.0;
    for (std::size_t other = 0; other < layout_.guides.size(); ++other)
      (other <= s ? done : left) += effort(other);
    if (!study_.landscape.lets_paths_escape && operations * left / done > pace_ * patience) break;
  }
  surveyed_shares_ = normalised(bounds.head(std::ssize(surveyed_)));
}

void Estimator::train(Scheme scheme, bool is_rough) {
  if (scheme == Scheme::annealed) return;
  // The bridge needs no more than a rough generator.
  const bool is_joined = scheme == Scheme::joined;
  const std::vector<Stratum*> strata = strata_of(scheme);
  for (std::size_t s = 0; s < strata.size(); ++s) {
    if (is_joined && strata[s]->is_prepared_for(slices_)) continue;
    const double share = strata.size() > 1 ? surveyed_shares_[static_cast<Index>(s)] : 1.0;
    strata[s]->prepare(slices_, error_for(share), is_rough || is_joined);
  }
}

Joining Estimator::joining() {
  Stratum& main = *strata_of(Scheme::joined)[0];
  Joining joining{.generators = {main.setup()}, .shares = {1.0}, .log_integral = annealer_->log_integral()};
  joining.annealed_share = std::clamp(0.1 * main.variance(), 0.05, 0.3);
  if (!learned_) return joining;
  // The surveyed generators take part where they reach what the learned one does not.
  const std::vector<PlannedDraws> alone{{following(main.setup(), column_block), 1.0 / question_.tolerance}};
  std::vector<std::pair<double, Stratum*>> others;
  for (const auto& stratum : surveyed_) {
    const RandomKey key = question_.key.branch(++turn_);
    const double missed =
        audit(alone, paths_of(stratum->setup(), replayed_.beta, key), study_.executor, key.branch(0)).missed;
    if (missed > 0.1 * question_.tolerance) others.emplace_back(std::min(missed, 1.0), stratum.get());
  }
  std::ranges::stable_sort(others, std::greater(), [](const auto& other) { return other.first; });
  for (const auto& [missed, stratum] : std::span(others).first(std::min(others.size(), most_joined - 1))) {
    if (!stratum->is_prepared_for(slices_)) stratum->prepare(slices_, question_.tolerance, true);
    joining.generators.push_back(stratum->setup());
    joining.shares.push_back(std::max(missed, 0.1));
  }
  return joining;
}

const Annealer& Estimator::prepare_annealer() {
  const SamplerSetup& main = strata_of(Scheme::annealed)[0]->setup();
  if (annealer_ && annealed_lattice_->slices == slices_ && annealed_setup_.guide == main.guide)
    return *annealer_;
  annealed_setup_ = main;
  annealed_setup_.lattice =
      &annealed_lattice_.emplace(study_.system, *main.guide, question_.boundary, slices_);
  annealed_setup_.proposal = nullptr;
  annealer_ = std::make_shared<Annealer>(study_, annealed_setup_, question_.boundary, known_log_integral_,
                                         question_.key.branch(++turn_));
  return *annealer_;
}

Sources Estimator::sources_for(Scheme scheme) {
  const std::size_t workers = study_.executor.workers();
  const std::vector<Stratum*> strata = strata_of(scheme);
  Sources sources;
  if (!is_annealed(scheme)) {
    for (const Stratum* stratum : strata) {
      SamplerSetup setup = stratum->setup();
      setup.windows = strata[0]->setup().windows;
      sources.push_back(std::make_unique<GeneratorSource>(setup, workers));
    }
    return sources;
  }
  prepare_annealer();
  if (scheme == Scheme::joined) return joined_sources(joining(), annealer_, workers);
  sources.push_back(std::make_unique<AnnealedSource>(annealer_, annealed_setup_, workers));
  return sources;
}

Estimator::Attempt Estimator::begin(Scheme scheme, bool is_rough) {
  const System& system = study_.system;
  const double beta = question_.boundary.beta;
  const std::vector<Stratum*> strata = strata_of(scheme);
  std::vector<const Guide*> guides{strata[0]->setup().guide};
  for (const auto& stratum : surveyed_) guides.push_back(stratum->setup().guide);
  Question asked = question_;
  if (is_rough) asked.wants_energy = asked.wants_positions = false;
  Matrix typical =
      asked.wants_positions ? auditor_->typical_points(strata[0]->setup(), framing_points) : Matrix();
  Sources sources = sources_for(scheme);
  const double costliest = sources.back()->traits().tile_operations;
  const bool is_affordable =
      study_.options.max_seconds || 3.0 * min_tiles * costliest < pace_ * max_operations;
  const Index largest = is_annealed(scheme) ? largest_annealed_path : max_table_entries;
  const Controller::Terms terms{
      .slices = slices_,
      .windows = strata[0]->setup().windows,
      .most_slices = question_.slices || !is_affordable ? 0 : largest / system.dimensions(),
      // Fluctuations are held in single precision.
      .rounding = 4e-8 * (static_cast<double>(system.dimensions()) + beta * guides[0]->quickness.sum()),
      .most_operations = study_.options.max_seconds ? HUGE_VAL : pace_ * max_operations,
      .pace = pace_};
  std::vector<double> paths(sources.size(), min_paths);
  for (std::size_t s = 0; s < strata.size() && !is_annealed(scheme); ++s) {
    if (strata[s]->variance() < even_variance)
      paths[s] = std::min(paths[s], spare_operations / Sampler::operations(strata[s]->setup()));
  }
  Attempt attempt{scheme, slices_,
                  std::make_unique<Controller>(
                      study_, std::move(sources),
                      Measurement(study_, asked, frame_for(system, guides, beta, std::move(typical))), terms,
                      question_.key.branch(++turn_))};
  Controller& controller = *attempt.controller;
  std::vector<double> fewer = paths;
  for (double& count : fewer) count = std::min(count, rough_paths);
  controller.draw_at_least(rough_tiles, fewer);
  if (!controller.has_begun()) return attempt;
  if (!is_rough && !controller.finer_slices(controller.assess()))
    controller.draw_at_least(costliest * min_tiles > spare_operations ? min_tiles / 2 : min_tiles, paths);
  if (scheme == Scheme::surveyed) surveyed_shares_ = attempt.controller->shares();
  const auto standing = attempt.controller->assess();
  if (!is_annealed(scheme)) known_log_integral_ = standing.logarithm.real() - 2.0 * standing.statistical();
  attempt.cost = attempt.controller->remaining_operations(standing);
  return attempt;
}

Estimator::Attempt Estimator::settle(Scheme scheme, bool is_rough) {
  for (;;) {
    Attempt attempt = begin(scheme, is_rough);
    if (study_.executor.should_stop()) return attempt;
    const std::optional<Index> finer = attempt.controller->finer_slices(attempt.controller->assess());
    if (!finer) return attempt;
    const bool is_near = *finer <= 2 * slices_;
    if (is_rough && is_near) {
      examine(attempt, true);
      slices_ = *finer;
      return attempt;
    }
    slices_ = *finer;
    train(scheme, is_rough);
  }
}

Result Estimator::conclude() {
  Result result = attempt_.controller->conclude();
  result.loss_history = strata_of(attempt_.scheme)[0]->training().history;
  if (!is_annealed(attempt_.scheme)) annealer_.reset();
  return result;
}

Result Estimator::run() {
  choose_guides();
  auditor_.emplace(study_, question_, *surveyed_[0]->setup().guide);
  attempt_ = settle(Scheme::surveyed, true);
  if (surveyed_.size() < layout_.guides.size())
    attempt_.controller->allow_for(attempt_.missed.emplace(HUGE_VAL));
  if (!attempt_.missed) examine(attempt_, true);
  if (attempt_.missed > clear_miss * question_.tolerance && !study_.executor.should_stop())
    learn_from_annealing(attempt_);
  if (study_.executor.should_stop()) return conclude();
  return finish(learned_ ? Scheme::learned : Scheme::surveyed);
}

Result Estimator::run(const Question& question) {
  const double factor = question.boundary.beta / question_.boundary.beta;
  question_ = with_fixed_slices(question, study_.options);
  const double most =
      static_cast<double>(max_table_entries) / static_cast<double>(study_.system.dimensions());
  slices_ = question_.slices.value_or(
      multiple_of_four(std::clamp(factor * static_cast<double>(slices_) - 1e-6, 8.0, most)));
  const Scheme scheme = learned_ && attempt_.scheme != Scheme::surveyed ? Scheme::learned : Scheme::surveyed;
  attempt_ = {};
  annealer_.reset();
  auditor_.emplace(study_, question_, *surveyed_[0]->setup().guide);
  tried_ = {};
  return finish(scheme);
}

Estimate Estimator::sliced_logarithm() const {
  const Controller::Standing standing = attempt_.controller->assess();
  return {.value = (standing.logarithm - standing.slicing.correction).real(),
          .statistical = standing.statistical(),
          .systematic = attempt_.controller->unresolved()};
}

std::vector<PlannedDraws> Estimator::generators() const {
  if (is_annealed(attempt_.scheme)) return {};
  const Eigen::ArrayXd shares = attempt_.controller->shares();
  std::vector<PlannedDraws> found;
  for (const Stratum* stratum : strata_of(attempt_.scheme))
    found.push_back({stratum->setup(), shares[std::ssize(found)]});
  return found;
}

Lessons Estimator::lessons() const {
  Lessons lessons;
  for (const auto& stratum : surveyed_) lessons.surveyed.push_back(stratum->proposal());
  if (learned_) lessons.learned = learned_->proposal();
  return lessons;
}

}  // namespace pathsum
