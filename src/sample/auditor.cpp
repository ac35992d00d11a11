#include "sample/auditor.hpp"

#include <algorithm>

#include "measure/slicing.hpp"

namespace pathsum {
namespace {

/// A share as large as the tolerance then holds this many of the annealed paths.
constexpr double witnesses_at_tolerance = 4.0;
/// Whatever the tolerance, the paths that a generator learns from show a share this small.
constexpr double loosest_lesson = 0.002;
constexpr double loosest_audit = 0.008;
/// An audit may always cost the first, a fortieth of a second on two cores, and beyond that the second.
constexpr double free_operations = 2.5e9;
constexpr double share_of_run = 0.1;
constexpr double worthwhile_factor = 4.0;
constexpr int careful_moves = 2;
/// For an annealing that has fallen short.
constexpr int slow_moves = 4;
constexpr double more_witnesses = 4.0;

/// Longer closed paths look the same as these, and would only cost more.
constexpr Index longest_closed_path = 256;
constexpr Index shortest_closed_path = 32;
constexpr Index numbers_in_closed_path = 8192;
constexpr Index fewest_halved_slices = 24;

/// The lowest of the unvisited wells are annealed from. A generator that has lost many has lost those too.
constexpr std::size_t most_wells = 3;
constexpr Index visiting_points = 256;
/// Against an annealing that found next to nothing, a well's paths must leave its others a trace of weight.
constexpr double largest_lead = 1e3;

AnnealingEffort effort_for(double tolerance, double operations, int moves) {
  return {witnesses_at_tolerance / tolerance, std::max(free_operations, share_of_run * operations), moves};
}

}  // namespace

Auditor::Auditor(const Study& study, Question question, const Guide& guide)
    : study_(study), question_(std::move(question)), guide_(guide) {}

PathAnnealing Auditor::annealing_for(const SamplerSetup& generator, bool is_careful,
                                     const std::vector<Well>& wells) const {
  const System& system = study_.system;
  Index slices = generator.lattice->slices;
  // New points between the slices would often break a wall, and then say nothing.
  if (!is_careful && !system.has_walls() && slices >= fewest_halved_slices) slices /= 2;
  Boundary boundary = question_.boundary;
  // A well that the generator does not know may be too narrow for its slices. This is one for each radian.
  for (const Well& well : wells)
    slices = std::max(slices, multiple_of_four(0.5 * boundary.beta / square(well.widths.minCoeff())));
  const Index most = boundary.is_closed() ? std::clamp(numbers_in_closed_path / system.dimensions(),
                                                       shortest_closed_path, longest_closed_path)
                                          : largest_annealed_path / system.dimensions();
  if (boundary.is_closed() && slices > most)
    boundary.beta *= static_cast<double>(most) / static_cast<double>(slices);
  return {study_, guide_, boundary, std::min(slices, most), cover_};
}

double Auditor::short_beta(const SamplerSetup& generator) const {
  const double beta = question_.boundary.beta;
  return question_.boundary.is_closed() ? std::min(beta, longest_closed_path * generator.lattice->step())
                                        : beta;
}

std::vector<Well> Auditor::unvisited_wells(const std::vector<PlannedDraws>& run) {
  std::vector<Well> wells = study_.landscape.relevant_wells(question_.boundary.beta);
  if (wells.size() < 2 && question_.boundary.is_closed()) return {};
  std::vector<int> visits(wells.size());
  for (const PlannedDraws& draws : run) {
    AnnealedPaths own = paths_of(draws.setup, short_beta(draws.setup), next_key());
    own.paths.weights.setOnes();
    const Matrix points = own.paths.points(visiting_points, next_key());
    Matrix distances(wells.size(), points.cols());
    for (Index w = 0; w < distances.rows(); ++w)
      distances.row(w) = (wells[w].widths.cwiseInverse().asDiagonal() * (points.colwise() - wells[w].at))
                             .colwise()
                             .squaredNorm();
    for (Index p = 0; p < points.cols() && !wells.empty(); ++p) {
      Index nearest = 0;
      distances.col(p).minCoeff(&nearest);
      ++visits[nearest];
    }
  }
  // One visit may be a stray from elsewhere.
  std::vector<Well> unvisited;
  for (std::size_t w = 0; w < wells.size() && unvisited.size() < most_wells; ++w) {
    if (visits[w] < 2) unvisited.push_back(std::move(wells[w]));
  }
  return unvisited;
}

Auditor::Verdict Auditor::examine(const std::vector<PlannedDraws>& run, double operations,
                                  const std::vector<SamplerSetup>& rivals) {
  // Such an integral is infinite, and means just the paths that stay.
  if (study_.landscape.lets_paths_escape || study_.executor.should_stop()) return {};
  const auto anneal = [&] {
    AnnealingEffort effort = effort_for(std::min(question_.tolerance, loosest_audit), operations, moves_);
    effort.operations *= moves_;
    witnesses_ = annealing_for(run[0].setup, moves_ > 1).from_cover(effort, next_key());
  };
  // Paths that were too few for a run that has turned out long are replaced.
  const AnnealingEffort due = effort_for(std::min(question_.tolerance, loosest_audit), operations, moves_);
  if (!witnesses_ || (due.operations > worthwhile_factor * witnesses_->operations &&
                      due.paths > worthwhile_factor * static_cast<double>(witnesses_->paths.weights.size())))
    anneal();
  Verdict verdict;
  const auto hear = [&](const AnnealedPaths& witnesses) {
    if (witnesses.paths.tiles.empty()) return Finding{};
    Finding finding = audit(run, witnesses, study_.executor, next_key());
    // Different witnesses may have seen the same place.
    const double longer = question_.boundary.beta / witnesses.paths.beta;
    verdict = {std::max(verdict.missed, longer * std::log1p(finding.missed)),
               std::max(verdict.missed_with_more, longer * std::log1p(finding.missed_with_more))};
    return finding;
  };
  while (!(hear(*witnesses_).shortfall < 1.0) && cover_ == Cover::everything) {
    if (moves_ == 1) {
      moves_ = slow_moves;
    } else {
      // The way from everywhere is too long, as in a nearly classical problem. Paths from nearer by still
      // show the generator's tails, and the wells are heard below.
      cover_ = Cover::guide;
      moves_ = 1;
    }
    anneal();
  }
  if (const std::vector<Well> wells = unvisited_wells(run); !wells.empty())
    hear(annealing_for(run[0].setup, false, wells).from_wells(wells, 1, next_key()));
  for (const SamplerSetup& rival : rivals) hear(paths_of(rival, short_beta(run[0].setup), next_key()));
  return verdict;
}

void Auditor::call_more_witnesses(const SamplerSetup& generator, double operations) {
  const AnnealingEffort effort = effort_for(std::min(question_.tolerance, loosest_audit) / more_witnesses,
                                            more_witnesses * operations, careful_moves * moves_);
  witnesses_ = annealing_for(generator, true).from_cover(effort, next_key());
}

Auditor::Lesson Auditor::lesson(const std::vector<PlannedDraws>& run, double operations) {
  const std::vector<Well> wells = unvisited_wells(run);
  const PathAnnealing annealing = annealing_for(run[0].setup, true, wells);
  AnnealedPaths found = annealing.from_cover(
      effort_for(std::min(question_.tolerance, loosest_lesson), operations, careful_moves * moves_),
      next_key());
  AnnealedPaths local = annealing.from_wells(wells, careful_moves, next_key());
  if (study_.executor.should_stop()) return {};
  Lesson lesson{.is_missed = audit(run, found, study_.executor, next_key()).is_missed};
  lesson.paths = std::move(found.paths);
  if (local.paths.tiles.empty()) return lesson;

  // The wells add what neither the run nor the other annealing has.
  const Finding finding = audit(run, local, study_.executor, next_key());
  const double share = finding.is_missed.select(local.paths.weights, 0.0).sum();
  const double lead =
      std::min({finding.missed, share * std::exp(local.log_integral - found.log_integral), largest_lead});
  const Index before = lesson.paths.weights.size();
  const Index added = local.paths.weights.size();
  lesson.paths.weights.conservativeResize(before + added);
  lesson.paths.weights.tail(added) =
      finding.is_missed.select(local.paths.weights * lead / (share + 1e-300), 0.0);
  lesson.paths.weights /= 1.0 + lead;
  lesson.is_missed.conservativeResize(before + added);
  lesson.is_missed.tail(added) = finding.is_missed;
  std::ranges::move(local.paths.tiles, std::back_inserter(lesson.paths.tiles));
  return lesson;
}

Matrix Auditor::typical_points(const SamplerSetup& generator, Index count) {
  Matrix points = paths_of(generator, short_beta(generator), next_key()).paths.points(count, next_key());
  if (witnesses_ && !witnesses_->paths.tiles.empty())
    points.leftCols(count / 2) = witnesses_->paths.points(count / 2, next_key());
  return points;
}

}  // namespace pathsum
