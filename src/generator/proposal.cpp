#include "generator/proposal.hpp"

#include <algorithm>

namespace pathsum {

ProposalShape proposal_shape(NetworkKind kind, const Options& options, std::size_t dimensions) {
  const bool is_lstm = kind == NetworkKind::lstm;
  // A dense network's Jacobian outgrows its use in many dimensions.
  ProposalShape shape{
      .kind = kind,
      .is_shared = kind == NetworkKind::automatic || dimensions > (kind == NetworkKind::mlp ? 16 : 3),
      .components = static_cast<std::size_t>(options.components.value_or(is_lstm ? 4 : 1)),
      .latent = is_lstm ? static_cast<std::size_t>(options.latent) : 0};
  const std::size_t group = shape.is_shared ? 1 : dimensions;
  shape.network = {.inputs = (draw::feature_count + shape.latent) * group,
                   .outputs = shape.outputs_per_coordinate() * group,
                   .width = 12};
  if (kind == NetworkKind::mlp) {
    shape.network.width = round_up(2 * group, 16);
    shape.network.depth = 2;
  }
  if (is_lstm) {
    shape.network.family = Family::lstm;
    shape.network.width = 12 + 4 * group;
  }
  if (kind == NetworkKind::feynmann) {
    shape.network.family = Family::feynmann;
    shape.network.width = 4 + 4 * group;
    shape.network.paths = 2;
    shape.network.action_width = 8;
    shape.network.rounding = 0.5;
  }
  return shape;
}

std::size_t first_samples(const ProposalShape& shape) { return shape.kind == NetworkKind::lstm ? 512 : 1024; }

Proposal::Proposal(const ProposalShape& shape, const Guide& guide, std::optional<StartDensity> start_density,
                   const RandomKey& key)
    : shape(shape), lookahead{.inputs = draw::feature_count, .width = 8}, start(std::move(start_density)) {
  const auto d = static_cast<std::size_t>(guide.spread.size());
  const auto step_network = make_network<float>(shape.network);
  const auto lookahead_network = make_network<float>(lookahead);
  const bool has_terms = shape.components == 1;
  shared_terms_offset = shape.has_network ? step_network->parameter_count() : 0;
  lookahead_offset = shared_terms_offset + (has_terms ? draw::time_functions * draw::term_count : 0);
  own_terms = {lookahead_offset + lookahead_network->parameter_count(), has_terms ? draw::own_terms : 0};
  start_parameters = {own_terms.offset + d * own_terms.each, start ? start->parameters_per_coordinate() : 0};
  parameters.resize(start_parameters.offset + d * start_parameters.each);

  const std::span<float> all = parameters;
  if (shape.has_network) step_network->initialise(all, key, 0.0F);
  // Equal components would stay equal, so their means start apart.
  const std::size_t group = shape.is_shared ? 1 : d;
  const std::size_t means = shape.components > 1 ? shape.components * group : 0;
  for (std::size_t m = 0; m < means; ++m) {
    const std::size_t component = m / group;
    all[shared_terms_offset - 2 * means + m] =
        0.6F * (static_cast<float>(component) / static_cast<float>(shape.components - 1) - 0.5F);
  }
  lookahead_network->initialise(all.subspan(lookahead_offset), key.branch(1), 0.0F);
  if (start) start->initialise(all.subspan(start_parameters.offset));
}

void Proposal::inherit_steps(const Proposal& earlier) {
  const bool has_same_network = earlier.shared_terms_offset == shared_terms_offset;
  // The terms of one that had a network make sense only beside it.
  if (!has_same_network && earlier.shape.has_network) return;
  const std::span<const float> steps = std::span(earlier.parameters).first(earlier.start_parameters.offset);
  std::ranges::copy(steps, &parameters[start_parameters.offset - steps.size()]);
}

double Proposal::operations_per_step(std::size_t dimensions) const {
  return static_cast<double>(shared_terms_offset * (shape.is_shared ? dimensions : 1) +
                             150 * shape.components * dimensions);
}

}  // namespace pathsum
