#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "generator/question.hpp"
#include "generator/sampler_pool.hpp"
#include "generator/trainer.hpp"
#include "path/weighted_paths.hpp"

namespace pathsum {

/// A guide with whatever has been learned on top of it, ready to be sampled at some slice count.
class Stratum {
 public:
  /// Without `strata` it counts every path.
  Stratum(const Study& study, const Question& question, const Guide& guide, const RandomKey& key,
          const Strata* strata = nullptr, std::size_t number = 0);

  /// From now on, training also follows these paths. A closed question's may be shorter than its own.
  void replay(const WeightedPaths& paths) { replayed_ = &paths; }

  /// Starts the network from one that was trained on a neighbouring question.
  void inherit(const Proposal& earlier);

  /// Trains as far as pays for a statistical error of `error` in this stratum's logarithm. A rough
  /// training stops once the weights are usable, as the slice count may still change.
  void prepare(Index slices, double error, bool is_rough);

  /// The question may have changed its beta since.
  [[nodiscard]] bool is_prepared_for(Index slices) const;

  [[nodiscard]] const SamplerSetup& setup() const { return setup_; }
  [[nodiscard]] const std::optional<Proposal>& proposal() const { return proposal_; }
  [[nodiscard]] const TrainingState& training() const { return training_; }
  /// Of a whole path's log weight, before any resampling.
  [[nodiscard]] double variance() const { return variance_; }
  /// A rough lower bound on this stratum's logarithm.
  [[nodiscard]] double bound() const { return bound_; }

 private:
  /// Measures the variance without a network. Returns whether no path stood out.
  bool try_bridge_alone();
  void create_proposal(const ProposalShape& shape);
  void learn(double error, bool is_rough);
  void train_on(const Lattice& lattice, Index segments, const TrainingGoal& goal);
  [[nodiscard]] double sampling_operations(double error) const;
  /// Trains a proposal of another shape, and keeps the better of the two.
  void try_shape(const ProposalShape& shape, double error, bool is_rough);
  /// From the polynomial to the shared network to the dense one, as far as that may pay.
  void climb(double error, bool is_rough);
  void plan_resampling();

  const Study& study_;
  const Question& question_;
  const Guide& guide_;
  RandomKey key_;
  std::optional<Lattice> lattice_;
  std::optional<Proposal> proposal_;
  const Proposal* inheritance_ = nullptr;
  const WeightedPaths* replayed_ = nullptr;
  SamplerSetup setup_;
  TrainingState training_;
  double variance_ = 0.0;
  double bound_ = 0.0;
  bool tried_network_ = false;
  bool tried_dense_ = false;
};

}  // namespace pathsum
