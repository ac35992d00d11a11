#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "generator/gpu.hpp"
#include "generator/trainer.hpp"

namespace pathsum {

/// One path integral: ln Z, or ln K between two ends.
struct Question {
  double beta = 0.0;
  const Ends* ends = nullptr;  ///< Null for closed paths.
  double tolerance = 0.0;
  bool wants_energy = false;
  bool wants_positions = false;
  RandomKey key;

  [[nodiscard]] Boundary boundary() const { return ends != nullptr ? Boundary::pinned : Boundary::closed; }
};

/// Samplers for one setup, one per worker, made on first use.
class SamplerPool {
 public:
  SamplerPool(const SamplerSetup& setup, std::size_t workers) : setup_(setup), samplers_(workers) {
    require_agreement(setup);
  }

  [[nodiscard]] const SamplerSetup& setup() const { return setup_; }

  Sampler& operator[](std::size_t worker) {
    if (!samplers_[worker]) samplers_[worker] = std::make_unique<Sampler>(setup_);
    return *samplers_[worker];
  }

 private:
  SamplerSetup setup_;
  std::vector<std::unique_ptr<Sampler>> samplers_;
};

/// A guide with whatever has been learned on top of it, ready to be sampled at some slice count.
class Stratum {
 public:
  Stratum(const Study& study, const Question& question, const Strata& strata, std::size_t number,
          const Guide& guide, std::size_t attempt);

  /// Starts the network from one that was trained on a neighbouring question.
  void inherit(const Proposal& earlier);

  /// Trains as far as pays for a statistical error of `error` in this stratum's logarithm. A rough
  /// training stops once the weights are usable, as the slice count may still change.
  void prepare(Index slices, double error, bool is_rough);

  [[nodiscard]] const SamplerSetup& setup() const { return setup_; }
  [[nodiscard]] const std::optional<Proposal>& proposal() const { return proposal_; }
  [[nodiscard]] const TrainingState& training() const { return training_; }
  /// Of a whole path's log weight, before any resampling.
  [[nodiscard]] double variance() const { return variance_; }
  /// A rough lower bound on this stratum's logarithm.
  [[nodiscard]] double bound() const { return bound_; }

  /// Whether the first points of closed paths shun a well that should weigh as much as one they visit.
  [[nodiscard]] bool neglects_a_well() const;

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
  SamplerSetup setup_;
  TrainingState training_;
  double variance_ = 0.0;
  double bound_ = 0.0;
  bool tried_network_ = false;
  bool tried_dense_ = false;
  int restarts_ = 0;
};

}  // namespace pathsum
