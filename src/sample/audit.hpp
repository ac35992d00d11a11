#pragma once

#include <vector>

#include "generator/sampler.hpp"
#include "sample/annealed_paths.hpp"

/// An importance sampler can't see what it never draws. So paths from elsewhere are followed by the
/// generator, and their weights say how often a run would have drawn their like. See Nicoli and others,
/// "Detecting and mitigating mode-collapse for flow-based sampling of lattice field theories".
namespace pathsum {

/// A generator, and how many paths a run takes from it.
struct PlannedDraws {
  SamplerSetup setup;
  double paths = 0.0;
};

struct Finding {
  /// The weight that lies where the run would draw next to nothing, as a share of what it does draw.
  double missed = 0.0;
  /// The same, were the run to draw `more_draws` times as many paths.
  double missed_with_more = 0.0;
  /// How far the annealing fell short of the integral, over what is usual. Above 1 its paths count for less,
  /// and soon for nothing.
  double shortfall = 0.0;
  Eigen::ArrayX<bool> is_missed;  ///< For each of the paths.

  static constexpr double more_draws = 8.0;
};

/// Closed paths may be shorter than the generators' own.
Finding audit(const std::vector<PlannedDraws>& run, const AnnealedPaths& witnesses, Executor& executor,
              const RandomKey& key);

/// A few paths of one generator, as witnesses for another.
AnnealedPaths paths_of(SamplerSetup setup, double beta, const RandomKey& key);

}  // namespace pathsum
