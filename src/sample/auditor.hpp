#pragma once

#include <optional>
#include <vector>

#include "generator/question.hpp"
#include "sample/audit.hpp"

namespace pathsum {

/// The share of a tolerance up to which missed weight just goes into the error bar.
inline constexpr double unresolved_share = 0.5;

/// Gathers the witnesses for one question, and audits runs with them. They are paths annealed from a law that
/// covers everything, paths annealed from each well that the run does not visit, and other generators' paths.
class Auditor {
 public:
  /// The guide gives only the axes and a least width.
  Auditor(const Study& study, Question question, const Guide& guide);

  /// What the logarithm may lack, as the run is planned and with Finding::more_draws times its paths.
  struct Verdict {
    double missed = 0.0;
    double missed_with_more = 0.0;
  };

  /// Anneals at a small share of the run's `operations`, unless the paths from an earlier call will do.
  Verdict examine(const std::vector<PlannedDraws>& run, double operations,
                  const std::vector<SamplerSetup>& rivals = {});

  /// Replaces the annealed paths by several times as many, more carefully annealed. For a narrow verdict on
  /// which much work hangs.
  void call_more_witnesses(const SamplerSetup& generator, double operations);

  /// Fresh paths, more carefully annealed, in which what the run misses is marked. Empty if the run was
  /// stopped.
  struct Lesson {
    WeightedPaths paths;
    Eigen::ArrayX<bool> is_missed;
  };
  Lesson lesson(const std::vector<PlannedDraws>& run, double operations);

  /// Of the generator's paths, and of the annealed ones if there are any.
  Matrix typical_points(const SamplerSetup& generator, Index count);

 private:
  [[nodiscard]] PathAnnealing annealing_for(const SamplerSetup& generator, bool is_careful,
                                            const std::vector<Well>& wells = {}) const;
  std::vector<Well> unvisited_wells(const std::vector<PlannedDraws>& run);
  [[nodiscard]] double short_beta(const SamplerSetup& generator) const;
  RandomKey next_key() { return question_.key.branch(1000 + turn_++); }

  const Study& study_;
  Question question_;
  const Guide& guide_;
  std::uint64_t turn_ = 0;
  int moves_ = 1;
  Cover cover_ = Cover::everything;
  std::optional<AnnealedPaths> witnesses_;
};

}  // namespace pathsum
