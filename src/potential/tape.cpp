#include "potential/tape.hpp"

#include <array>

namespace pathsum {
namespace {

using Instruction = Tape::Instruction;

std::array<NodeId, 3> operands(const Instruction& step) { return {step.a, step.b, step.c}; }

/// The nodes as instructions whose slots are still node numbers.
std::vector<Instruction> as_instructions(const Graph& graph) {
  std::vector<Instruction> steps;
  for (const Graph::Node& node : graph.nodes()) {
    const NodeId a = node.op == Op::coordinate ? 0 : node.a;
    steps.push_back({node.op, static_cast<NodeId>(steps.size()), a, node.b, 0, node.alpha, node.beta});
  }
  return steps;
}

std::vector<std::uint32_t> count_uses(const std::vector<Instruction>& steps,
                                      const std::vector<NodeId>& outputs) {
  std::vector<std::uint32_t> uses(steps.size());
  for (const NodeId output : outputs) ++uses[output];
  for (std::size_t id = steps.size() - 1; id > 0; --id) {
    if (uses[id] == 0) continue;
    for (const NodeId operand : operands(steps[id])) ++uses[operand];
  }
  return uses;
}

/// Folds each product that only one sum uses into that sum, which saves a store and a load.
void fuse_products(std::vector<Instruction>& steps, const std::vector<std::uint32_t>& uses) {
  const auto foldable = [&](NodeId id) { return steps[id].op == Op::product && uses[id] == 1; };
  for (Instruction& step : steps) {
    if (step.op != Op::linear && step.op != Op::affine) continue;
    if (!foldable(step.a) && foldable(step.b)) {
      std::swap(step.a, step.b);
      std::swap(step.alpha, step.beta);
    }
    if (!foldable(step.a)) continue;
    step = {Op::product_sum, step.out, steps[step.a].a, steps[step.a].b, step.b, step.alpha, step.beta};
  }
}

}  // namespace

Tape compile_tape(Graph& graph, const std::vector<Term>& outputs, std::size_t inputs) {
  std::vector<NodeId> roots;
  roots.reserve(outputs.size());
  for (const Term output : outputs) roots.push_back(graph.materialise(output));
  std::vector<Instruction> steps = as_instructions(graph);
  fuse_products(steps, count_uses(steps, roots));
  std::vector<std::uint32_t> uses = count_uses(steps, roots);

  Tape tape{.inputs = inputs, .slots = 1 + inputs};
  std::vector<std::uint32_t> slot(steps.size());
  std::vector<std::uint32_t> spare;
  for (NodeId id = 1; id < steps.size(); ++id) {
    if (uses[id] == 0) continue;
    const Instruction& step = steps[id];
    if (step.op == Op::coordinate) {
      slot[id] = 1 + graph.nodes()[id].a;
      continue;
    }
    for (const NodeId operand : operands(step)) {
      if (--uses[operand] == 0 && slot[operand] > inputs) spare.push_back(slot[operand]);
    }
    if (spare.empty()) spare.push_back(static_cast<std::uint32_t>(tape.slots++));
    slot[id] = spare.back();
    spare.pop_back();
    tape.code.push_back({step.op, slot[id], slot[step.a], slot[step.b], slot[step.c], step.alpha, step.beta});
  }
  for (const NodeId root : roots) tape.outputs.push_back(slot[root]);
  return tape;
}

}  // namespace pathsum
