#include "sample/point_run.hpp"

#include <algorithm>

#include "exec/carried_results.hpp"
#include "sample/estimator.hpp"

namespace pathsum {
namespace {

constexpr double max_operations_per_point = 4e11;
constexpr Index most_slices = 1'000'000;
/// Below this tolerance so many paths are drawn that wider tiles pay.
constexpr double tight_tolerance = 3e-3;
constexpr double joined_share = 0.2;

}  // namespace

PointRun::PointRun(const Study& study, const ConditionedGenerator& generator, const Ends& ends,
                   const Request& request, const RandomKey& key)
    : executor_(study.options, study.executor),
      study_(study.run_by(executor_)),
      generator_(generator),
      ends_(ends),
      request_(request),
      key_(key) {
  const std::optional<int>& fixed = study.options.slices;
  if (fixed) request_.most_refinements = 0;
  begin(fixed ? multiple_of_four(std::max(*fixed, 8)) : generator.slices_at(ends.beta));
}

void PointRun::begin(Index slices) {
  const System& system = study_.system;
  const Guide& guide = generator_.guide;
  const RandomKey key = key_.branch(refinements_);
  controller_.reset();
  setup_ = {.system = &system,
            .guide = &guide,
            .lattice = &lattice_.emplace(system, guide, Boundary::given(ends_.beta), slices),
            .proposal = &generator_.proposal,
            .ends = &ends_,
            .width = request_.tolerance < tight_tolerance && system.dimensions() <= 4 ? 4 * column_block
                                                                                      : column_block,
            .device = request_.device};
  const Question question{.boundary = Boundary::pinned(ends_), .tolerance = request_.tolerance};
  Sources sources;
  if (request_.is_joined) {
    const auto annealer =
        std::make_shared<Annealer>(study_, setup_, question.boundary, -HUGE_VAL, key.branch(0));
    sources = joined_sources({{setup_}, {1.0}, joined_share, annealer->log_integral()}, annealer, 1);
  } else {
    sources.push_back(std::make_unique<GeneratorSource>(setup_, 1));
  }
  const std::vector<double> no_more_paths(sources.size());
  // Whole positions are in single precision here, and not just their fluctuations.
  const double action = (generator_.guide.reference.stiffness() * (ends_.from - guide.reference.centre))
                            .dot(ends_.from - guide.reference.centre) +
                        (ends_.to - ends_.from).squaredNorm() / square(ends_.beta) + guide.quickness.sum();
  const Controller::Terms terms{
      .slices = slices,
      .most_slices = refinements_++ < request_.most_refinements ? most_slices : 0,
      .rounding = 2e-7 * (10.0 + 0.5 * ends_.beta * action),
      .most_operations = std::min(request_.most_paths * Sampler::operations(setup_),
                                  pace_of(request_.device) * max_operations_per_point),
      .looks_between_slices = request_.looks_between_slices};
  controller_.emplace(study_, std::move(sources),
                      Measurement(study_, question, frame_for(system, {&guide}, ends_.beta)), terms,
                      key.branch(1));
  controller_->draw_at_least(request_.first_tiles, no_more_paths);
  if (!controller_->has_begun()) return;
  if (const std::optional<Index> finer = controller_->finer_slices(controller_->assess())) begin(*finer);
}

double PointRun::audit() {
  if (!controller_->has_begun()) return 0.0;
  const Controller::Standing standing = controller_->assess();
  Auditor auditor(study_, {.boundary = Boundary::pinned(ends_), .tolerance = request_.tolerance, .key = key_},
                  generator_.guide);
  const double paths = std::min(controller_->paths_foreseen(standing)[0], request_.most_paths);
  return auditor
      .examine({{setup_, paths}},
               std::min(controller_->remaining_operations(standing), max_operations_per_point))
      .missed;
}

Controller::Outcome PointRun::run() {
  for (double unresolved = controller_->unresolved();; controller_->allow_for(unresolved)) {
    const Controller::Outcome outcome = controller_->run();
    if (outcome != Controller::Outcome::needs_slices) return outcome;
    begin(controller_->finer_slices(controller_->assess()).value());
  }
}

std::vector<Result> estimate_points(const Study& study, const ConditionedGenerator& generator,
                                    const std::vector<Ends>& points,
                                    const std::vector<double>& relative_errors, const RandomKey& key) {
  const auto estimate = [&](std::size_t p) {
    const double tolerance = relative_errors[p];
    PointRun run(
        study, generator, points[p],
        {.tolerance = tolerance, .first_tiles = 16, .most_refinements = 8, .device = study.options.device},
        key.branch(p));
    run.controller().allow_for(run.audit());
    const bool passes = run.controller().unresolved() <= unresolved_share * tolerance;
    if ((passes && run.run() != Controller::Outcome::uneven) || run.study().executor.should_stop())
      return run.controller().conclude();
    return Estimator(run.study(), {.boundary = Boundary::pinned(points[p]),
                                   .tolerance = tolerance,
                                   .key = key.branch(p).branch(200)})
        .run();
  };
  std::vector<Result> results;
  while (results.size() < points.size()) {
    const std::size_t first = results.size();
    study.executor.report("sampling", static_cast<double>(first) / static_cast<double>(points.size()));
    // The ranks agree on stopping here. A stopped run still gives every point its first few paths.
    study.executor.should_stop();
    const std::size_t count =
        std::min(points.size() - first,
                 study.executor.breadth() * (relative_errors[first] < tight_tolerance ? 2 : 32));
    std::ranges::move(study.executor.share<Result>(
                          count, [&](std::size_t offset, std::size_t) { return estimate(first + offset); }),
                      std::back_inserter(results));
  }
  return results;
}

}  // namespace pathsum
