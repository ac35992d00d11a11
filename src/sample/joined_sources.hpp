#pragma once

#include "sample/annealed_source.hpp"
#include "sample/controller.hpp"

namespace pathsum {

/// Generators and annealed paths joined by Bennett's bridge ("Efficient estimation of free energy differences
/// from Monte Carlo data"), with Veach's balance heuristic between the generators.
///
/// With densities q_g, the action's exp(-S) = p and a guess Z0 of its integral, let D = sum_g a_g q_g + a p /
/// Z0. Generator g counts the part a_g q_g / D of each path, and so its weights are below Z0 a_g / a.
/// Annealed paths measure the share that this leaves, the mean of a p / (Z0 D). Neither can have heavy tails,
/// and no place is missed that either one reaches.
struct Joining {
  /// The first one's action is everyone's, and is the annealer's. They have the same slices.
  std::vector<SamplerSetup> generators;
  /// Roughly, the share of the integral that each one covers. They set the a_g, as the next sets a.
  std::vector<double> shares;
  double annealed_share = 0.0;
  double log_integral = 0.0;
};

/// One source for each generator, and then the annealed one.
Sources joined_sources(const Joining& joining, const std::shared_ptr<Annealer>& annealer,
                       std::size_t workers);

}  // namespace pathsum
