#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "generator/stratum.hpp"
#include "sample/auditor.hpp"
#include "sample/joined_sources.hpp"

namespace pathsum {

/// The ways to get paths, from the fastest to the surest.
enum class Scheme : std::uint8_t {
  surveyed,  ///< A generator for each group of the survey's wells or routes.
  learned,   ///< One generator that starts from annealed paths, and trains on them too.
  joined,    ///< Those generators and annealed paths, by Bennett's bridge.
  annealed,  ///< Annealed paths alone.
};

inline bool is_annealed(Scheme scheme) { return scheme == Scheme::joined || scheme == Scheme::annealed; }

/// What one question's training leaves for the next.
struct Lessons {
  std::vector<std::optional<Proposal>> surveyed;
  std::optional<Proposal> learned;
};

/// Answers one question. It finds the slices, trains, audits, and takes the cheapest scheme that passes.
class Estimator {
 public:
  Estimator(const Study& study, const Question& question, Lessons lessons = {});

  /// The logarithm is in log_z, or in log_kernel for open paths.
  Result run();
  /// After a run on closed paths: the same at another beta, from the same generators and length of slice.
  Result run(const Question& question);

  /// After a run: the logarithm on its slices as they are, and its error without theirs.
  [[nodiscard]] Estimate sliced_logarithm() const;

  [[nodiscard]] Lessons lessons() const;

  /// After a run: the generators that gave the answer by themselves, each with its share of the integral as
  /// its paths. There are none if annealed paths took part.
  [[nodiscard]] std::vector<PlannedDraws> generators() const;
  /// After a run: the annealer, if it took part, and the setup that measures its paths.
  [[nodiscard]] Annealer* annealer() const { return annealer_.get(); }
  [[nodiscard]] const SamplerSetup& main_setup() const;

 private:
  /// A scheme under way.
  struct Attempt {
    Scheme scheme = Scheme::surveyed;
    Index slices = 0;
    std::unique_ptr<Controller> controller;
    std::optional<double> missed;  ///< By the audit, once there was one.
    double cost = 0.0;             ///< Of what remains.
  };

  /// On the current question.
  struct Remedies {
    bool more_witnesses = false;
    int lessons = 0;
    bool annealing = false;
  };

  [[nodiscard]] Index first_slices(double fastest) const;
  [[nodiscard]] std::vector<Stratum*> strata_of(Scheme scheme) const;
  /// The statistical error that a stratum with this share of the integral may have.
  [[nodiscard]] double error_for(double share) const;
  /// Leaves the later strata out if they would take too long to train. One learned generator then serves all.
  void choose_guides();
  void train(Scheme scheme, bool is_rough);
  const Annealer& prepare_annealer();
  [[nodiscard]] Sources sources_for(Scheme scheme);
  [[nodiscard]] Joining joining();
  Attempt begin(Scheme scheme, bool is_rough);
  /// Trains and begins, on as many slices as that shows to be needed.
  Attempt settle(Scheme scheme, bool is_rough);

  [[nodiscard]] std::vector<PlannedDraws> planned_draws(const Attempt& attempt) const;
  void examine(Attempt& attempt, bool is_rough);
  [[nodiscard]] bool passes(const Attempt& attempt) const;
  /// Anneals paths for the learned generator to replay, and makes it if there is none.
  void learn_from_annealing(const Attempt& failed);
  [[nodiscard]] bool is_better(const Attempt& other, const Attempt& attempt) const;
  [[nodiscard]] bool is_ragged(const Attempt& attempt) const;
  /// After a failed audit, or a ragged tail: hears more witnesses, and then lets a generator learn what was
  /// missed.
  void mend(Attempt& attempt);
  /// Replaces an attempt that failed, or would cost much, by the best of the schemes not yet tried.
  void reconsider(Attempt& attempt);
  Result finish(Scheme scheme);
  Result conclude();

  const Study& study_;
  Question question_;
  Lessons inherited_;
  Strata layout_;
  double pace_;
  Index slices_ = 0;
  std::uint64_t turn_ = 0;
  std::vector<std::unique_ptr<Stratum>> surveyed_;
  Eigen::ArrayXd surveyed_shares_;
  std::optional<Auditor> auditor_;
  WeightedPaths replayed_;
  Guide learned_guide_;
  std::unique_ptr<Stratum> learned_;
  std::optional<Lattice> annealed_lattice_;
  SamplerSetup annealed_setup_;
  std::shared_ptr<Annealer> annealer_;
  double known_log_integral_ = -HUGE_VAL;
  Remedies tried_;
  Attempt attempt_;
};

}  // namespace pathsum
