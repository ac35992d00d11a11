#include "potential/factoring.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace pathsum {
namespace {

constexpr std::size_t highest_degree = 12;
constexpr std::size_t terms_per_variable = 4;

std::vector<Term> terms_of(const Graph& graph, Term sum) {
  std::vector<double> weights(sum.node + std::size_t{1});
  weights[sum.node] = sum.scale;
  std::vector<Term> terms;
  for (NodeId id = sum.node + 1; id-- > 0;) {
    if (weights[id] == 0.0) continue;
    const Graph::Node& node = graph.nodes()[id];
    if (node.is_sum()) {
      weights[node.a] += node.alpha * weights[id];
      weights[node.b] += node.beta * weights[id];
    } else {
      terms.push_back({weights[id], id});
    }
  }
  return terms;
}

/// In rising order. A product of too high a degree counts as one variable.
void find_factors(const Graph& graph, NodeId monomial, std::vector<NodeId>& factors) {
  factors.assign(1, monomial);
  for (std::size_t n = 0; n < factors.size() && factors.size() <= highest_degree;) {
    const Graph::Node& node = graph.nodes()[factors[n]];
    if (node.op == Op::product) {
      factors[n] = node.a;
      factors.push_back(node.b);
    } else {
      ++n;
    }
  }
  if (factors.size() > highest_degree) factors.assign(1, monomial);
  std::ranges::sort(factors);
}

Term product_of(Graph& graph, std::span<const NodeId> factors) {
  if (factors.size() <= 1) return {1.0, factors.empty() ? 0 : factors[0]};
  const Term left = product_of(graph, factors.first(factors.size() / 2));
  return graph.multiply(left, product_of(graph, factors.subspan(factors.size() / 2)));
}

}  // namespace

Term factored(Graph& graph, Term sum) {
  const std::vector<Term> terms = terms_of(graph, sum);
  std::vector<NodeId> factors;
  std::vector<bool> is_variable(graph.nodes().size());
  for (const Term term : terms) {
    find_factors(graph, term.node, factors);
    for (const NodeId factor : factors) is_variable[factor] = true;
  }
  const auto variables = static_cast<std::size_t>(std::ranges::count(is_variable, true));
  if (terms.size() <= terms_per_variable * variables) return sum;

  std::map<NodeId, std::vector<Term>> cofactors;
  for (const Term term : terms) {
    find_factors(graph, term.node, factors);
    const std::size_t half = factors.size() / 2;
    const NodeId left = product_of(graph, std::span(factors).first(half)).node;
    cofactors[left].push_back(Graph::scaled(product_of(graph, std::span(factors).subspan(half)), term.scale));
  }
  Term total;
  for (const auto& [left, rights] : cofactors) {
    Term cofactor;
    for (const Term right : rights) cofactor = graph.add(cofactor, right);
    total = graph.add(total, graph.multiply({1.0, left}, cofactor));
  }
  return total;
}

}  // namespace pathsum
