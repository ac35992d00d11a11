#include "expansion/path_integrals.hpp"

#include <algorithm>
#include <map>

#include "sample/point_run.hpp"

namespace pathsum::expansion {
namespace {

/// The share of the tolerance that is left to the slicing.
constexpr double bias_share = 0.2;
constexpr int most_refinements = 3;

constexpr std::size_t fewest_tiles = 5;
/// The variance of one path's weight that a point's budget allows for, and the budget's bounds. A fit needs
/// thousands of rough points, some in corners where K is negligible and no number of paths would pin it down.
constexpr double affordable_variance = 4.0;
constexpr double smallest_budget = 4096.0;
constexpr double largest_budget = 2e7;
/// A few heavy paths understate their own scatter.
constexpr double heavy_tail_factor = 3.0;

struct PointEstimate {
  Complex logarithm;  ///< Of K in x.
  double statistical = 0.0;
  double systematic = 0.0;
  double missed = 0.0;  ///< By the audit, if there was one.
  std::int64_t paths = 0;
  Index slices = 0;
};

struct Batch {
  std::vector<Ends> ends;
  std::vector<double> errors;
  bool is_audited = false;
};

/// A scene's generator, and what is known about its slicing.
struct SceneSampler {
  ConditionedGenerator generator;
  /// The relative error that the slices leave where K matters, and the longest time it holds for.
  double slicing_error = HUGE_VAL;
  double calibrated_time = 0.0;
  /// The weight that the generator misses where K matters. If that is too much, annealed paths join it.
  double missed = 0.0;
  bool is_joined = false;

  /// An error of 1 takes the fewest paths possible.
  [[nodiscard]] PointEstimate estimate_point(const Study& study, const Ends& ends, double error,
                                             bool is_audited, const RandomKey& key) const {
    const bool is_token = error >= 1.0;
    PointRun run(
        study, generator, ends,
        {.tolerance = error,
         .first_tiles = is_token ? 2 : fewest_tiles,
         .most_paths = std::clamp(affordable_variance / square(error), smallest_budget, largest_budget),
         .most_refinements = is_token ? 0 : most_refinements,
         .looks_between_slices = is_audited,
         .is_joined = is_joined && !is_token},
        key);
    Controller& controller = run.controller();
    if (!is_token) controller.run_blind();
    const Controller::Standing standing = controller.assess();
    return {standing.logarithm,
            standing.statistical() * (controller.has_heavy_paths() ? heavy_tail_factor : 1.0),
            standing.systematic,
            is_audited && !is_joined ? run.audit() : 0.0,
            std::llround(controller.paths()),
            run.slices()};
  }

  /// Once the run must stop, the remaining points get a token number of paths.
  [[nodiscard]] std::vector<PointEstimate> estimate(const Study& study, const Batch& batch,
                                                    const RandomKey& key) const {
    const std::size_t breadth = study.executor.breadth();
    const double work_between_polls = 1e7 * static_cast<double>(breadth);
    std::vector<PointEstimate> found;
    for (std::size_t first = 0, last = 0; first < batch.ends.size(); first = last) {
      for (double work = 0.0;
           last < batch.ends.size() && (work < work_between_polls || last - first < breadth); ++last)
        work += std::max(1.0 / square(batch.errors[last]), 1e5);
      const bool must_stop = study.executor.should_stop();
      const auto estimate_one = [&](std::size_t offset, std::size_t) {
        const std::size_t n = first + offset;
        return estimate_point(study, batch.ends[n], must_stop ? 1.0 : batch.errors[n], batch.is_audited,
                              key.branch(n));
      };
      std::ranges::copy(study.executor.share<PointEstimate>(last - first, estimate_one),
                        std::back_inserter(found));
    }
    return found;
  }

  /// Each point is sliced to that point's own tolerance. But the error of the slicing, and weight that
  /// the generator misses, do not average out over many rough points as their noise does. So a few precise,
  /// audited points hold them to the tolerance of the whole.
  void calibrate(const Study& study, const Batch& batch, double tolerance, Draws& draws) {
    const double finest = std::ranges::min(batch.errors);
    const double longest = std::ranges::max(batch.ends, {}, &Ends::beta).beta;
    if (finest > 20.0 * tolerance || finest >= 0.1 || longest < 1.3 * calibrated_time) return;
    calibrated_time = longest;
    constexpr std::size_t count = 6;
    const Vector importance =
        Eigen::Map<const Eigen::ArrayXd>(batch.errors.data(), std::ssize(batch.errors)).square().inverse();
    Batch trial{.errors = std::vector(count, 0.6 * tolerance), .is_audited = true};
    for (const std::size_t n : draws.in_proportion(importance, count)) trial.ends.push_back(batch.ends[n]);
    for (int refinements = 0; !study.executor.should_stop(); ++refinements) {
      const std::vector<PointEstimate> results = estimate(study, trial, draws.fresh_key());
      slicing_error = 0.0;
      missed = 0.0;
      double step = 0.0;
      for (std::size_t n = 0; n < count; ++n) {
        slicing_error += results[n].systematic / count;
        missed += results[n].missed / count;
        step += trial.ends[n].beta / static_cast<double>(results[n].slices) / count;
      }
      is_joined = is_joined || missed > bias_share * tolerance;
      if (is_joined) missed = 0.0;
      if (step < 0.8 * generator.step) generator.step = step;
      const double excess = slicing_error / (bias_share * tolerance);
      if (!(excess > 1.0) || refinements == most_refinements || study.options.slices) return;
      generator.step /= std::clamp(std::cbrt(1.3 * excess), 1.2, 2.0);
    }
  }

  /// What a rough point reports beyond the calibrated error is the noise of its own estimate of that error.
  [[nodiscard]] Sample sample(const Probe& probe, const PointEstimate& found) const {
    const double systematic = std::min(found.systematic, slicing_error);
    return {probe, found.logarithm, std::hypot(found.statistical, found.systematic - systematic),
            std::hypot(systematic, missed)};
  }
};

}  // namespace

struct PathIntegrals::Samplers {
  std::map<std::size_t, SceneSampler> by_scene;
};

PathIntegrals::PathIntegrals(const Scenes& scenes, const Region& region, double tolerance)
    : scenes_(scenes), region_(region), tolerance_(tolerance), samplers_(std::make_unique<Samplers>()) {}

PathIntegrals::~PathIntegrals() = default;

std::vector<Sample> PathIntegrals::estimate(const std::vector<Probe>& probes, const Vector& relative_errors,
                                            Draws& draws) {
  std::vector<Sample> samples(probes.size());
  for (std::size_t scene = 0; scene < scenes_.size(); ++scene) {
    const Study& study = scenes_[scene].study;
    const auto in_u = [&](const Position& x) -> Vector {
      return x.head(region_.dimensions).matrix().cwiseQuotient(study.system.length);
    };
    std::vector<std::size_t> numbers;
    Batch batch;
    for (std::size_t n = 0; n < probes.size(); ++n) {
      if (probes[n].scene != scene) continue;
      const double error = relative_errors[static_cast<Index>(n)];
      numbers.push_back(n);
      batch.ends.push_back({in_u(probes[n].from), in_u(probes[n].to), probes[n].beta});
      batch.errors.push_back(error > 0.0 ? error : 0.1);
    }
    if (numbers.empty()) continue;
    if (!samplers_->by_scene.contains(scene)) {
      const TrainingBox box{in_u(region_.low), in_u(region_.high), region_.beta};
      samplers_->by_scene.emplace(scene, SceneSampler{ConditionedGenerator::train(study, box, tolerance_)});
    }
    SceneSampler& sampler = samplers_->by_scene.at(scene);
    sampler.calibrate(study, batch, tolerance_, draws);
    const std::vector<PointEstimate> results = sampler.estimate(study, batch, draws.fresh_key());
    for (std::size_t n = 0; n < numbers.size(); ++n) {
      samples[numbers[n]] = sampler.sample(probes[numbers[n]], results[n]);
      paths_ += results[n].paths;
    }
  }
  return samples;
}

}  // namespace pathsum::expansion
