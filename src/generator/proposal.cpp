#include "generator/proposal.hpp"

#include "generator/draw_kernels.hpp"

namespace pathsum {

ProposalShape proposal_shape(NetworkKind kind, const Options& /*options*/, std::size_t dimensions) {
  ProposalShape shape{.is_shared = kind == NetworkKind::automatic};
  const std::size_t group = shape.is_shared ? 1 : dimensions;
  shape.network = {.inputs = draw::feature_count * group, .outputs = shape.outputs_per_coordinate() * group};
  shape.network.width = shape.is_shared ? 12 : std::clamp<std::size_t>(round_up(2 * dimensions, 16), 16, 64);
  shape.network.depth = shape.is_shared ? 1 : 2;
  return shape;
}

Proposal::Proposal(const ProposalShape& shape, const Guide& guide, std::optional<double> start_beta,
                   const RandomKey& key)
    : shape(shape), lookahead{.inputs = draw::feature_count, .width = 8} {
  const auto d = static_cast<std::size_t>(guide.spread.size());
  const auto step_network = make_network<float>(shape.network);
  const auto lookahead_network = make_network<float>(lookahead);
  if (start_beta) start.emplace(guide, *start_beta);
  lookahead_offset = step_network->parameter_count();
  skip = {lookahead_offset + lookahead_network->parameter_count(),
          shape.components == 1 ? draw::skip_parameters : 0};
  start_parameters = {skip.offset + d * skip.each, start ? start->parameters_per_coordinate() : 0};
  parameters.resize(start_parameters.offset + d * start_parameters.each);

  const std::span<float> all = parameters;
  step_network->initialise(all, key, 0.0F);
  lookahead_network->initialise(all.subspan(lookahead_offset), key.branch(1), 0.0F);
  if (start) start->initialise(all.subspan(start_parameters.offset));
}

double Proposal::operations_per_step(std::size_t dimensions) const {
  return static_cast<double>(lookahead_offset * (shape.is_shared ? dimensions : 1) +
                             150 * shape.components * dimensions);
}

}  // namespace pathsum
