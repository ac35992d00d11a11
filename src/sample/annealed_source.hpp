#pragma once

#include <memory>
#include <vector>

#include "sample/annealed_paths.hpp"
#include "sample/path_source.hpp"

namespace pathsum {

/// Tiles that are each one population, annealed by a fixed schedule to the action of a generator's lattice.
class Annealer {
 public:
  /// Finds the schedule. `boundary` is pinned where the lattice's is given. The integral is known to be about
  /// exp(known_log_integral) or more.
  Annealer(const Study& study, const SamplerSetup& setup, const Boundary& boundary, double known_log_integral,
           const RandomKey& key);

  /// Null if the run was given up.
  Population* anneal(const RandomKey& key, std::size_t worker);

  /// Whether the tiles reach the integral nearly every time.
  [[nodiscard]] bool is_sound() const;
  /// By how much they fail to, beyond what chance would explain.
  [[nodiscard]] double shortfall() const;
  [[nodiscard]] const Stage& last_stage() const { return schedule_.back(); }
  [[nodiscard]] std::size_t stages() const { return schedule_.size(); }
  [[nodiscard]] std::size_t width() const { return width_; }
  /// A rough one, from the tiles that found the schedule.
  [[nodiscard]] double log_integral() const { return log_integral_; }
  /// For one path.
  [[nodiscard]] double annealing_operations() const;
  [[nodiscard]] double move_operations() const;
  /// For annealed paths alone to reach this error, on the low side.
  [[nodiscard]] double least_operations(double error) const;

 private:
  Executor& executor_;
  StartLaw start_;
  Action action_;
  std::size_t width_;
  int moves_ = 1;
  double deficit_ = HUGE_VAL;
  Schedule schedule_;
  double log_integral_ = 0.0;
  std::vector<std::unique_ptr<Population>> populations_;
};

/// The whole integral from annealed paths, with no generator: slow, but indifferent to the shape of V.
class AnnealedSource final : public PathSource {
 public:
  /// The setup is the annealer's, and serves only to measure.
  AnnealedSource(std::shared_ptr<Annealer> annealer, SamplerSetup setup, std::size_t workers);

  [[nodiscard]] Traits traits() const override;
  TileSums draw(const Measurement& measurement, const TileOrder& order, std::size_t worker) override;

 private:
  [[nodiscard]] std::size_t looks() const;

  std::shared_ptr<Annealer> annealer_;
  SamplerPool pool_;
};

/// A sampler on the CPU that follows whole tiles of this width, and counts them all.
SamplerSetup following(SamplerSetup setup, std::size_t width);

/// Makes the sampler follow the population, and returns the paths' log weights under the sampler's own
/// action, whose walls are hard.
Eigen::ArrayXd follow(Population& population, Sampler& sampler, Ledger::Extras extras, const RandomKey& key);

}  // namespace pathsum
