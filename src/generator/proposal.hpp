#pragma once

#include <optional>
#include <vector>

#include "generator/start_density.hpp"
#include "generator/step_kernels.hpp"
#include "nn/network.hpp"

namespace pathsum {

struct ProposalShape {
  NetworkKind kind = NetworkKind::automatic;
  Architecture network;
  /// Without a network, a skewed step has its polynomial alone.
  bool has_network = true;
  /// One small network serves every coordinate in turn; otherwise one network sees them all.
  bool is_shared = true;
  /// 1 is a skewed Gaussian, with a polynomial beside the network; more make each step a Gaussian mixture.
  std::size_t components = 1;
  /// Normal numbers that the network sees all along a path. Weights use the density given them.
  std::size_t latent = 0;

  [[nodiscard]] std::size_t outputs_per_coordinate() const {
    return components == 1 ? std::size_t{draw::output_count} : 3 * components;
  }
};

/// Automatic gives the shared network.
ProposalShape proposal_shape(NetworkKind kind, const Options& options, std::size_t dimensions);

/// The batch that training starts with.
std::size_t first_samples(const ProposalShape& shape);

/// What is learned on top of a guide's harmonic bridge, in one array of parameters.
struct Proposal {
  /// `start` is set for closed paths.
  Proposal(const ProposalShape& shape, const Guide& guide, std::optional<StartDensity> start,
           const RandomKey& key);

  /// Takes over whatever has the same layout in both, except the start density.
  void inherit_steps(const Proposal& earlier);

  /// A run of parameters that has the same meaning for each coordinate.
  struct PerCoordinate {
    std::size_t offset = 0;
    std::size_t each = 0;
  };

  /// A recurrent state is not carried through resampling.
  [[nodiscard]] bool can_resample() const { return shape.kind != NetworkKind::lstm; }
  [[nodiscard]] double operations_per_step(std::size_t dimensions) const;

  ProposalShape shape;
  /// Predicts the log weight that a path will yet gain, which lets long paths be cut and resampled.
  Architecture lookahead;
  std::optional<StartDensity> start;

  // The step network comes first.
  std::size_t shared_terms_offset = 0;
  std::size_t lookahead_offset = 0;
  PerCoordinate own_terms;
  PerCoordinate start_parameters;
  std::vector<float> parameters;
};

}  // namespace pathsum
