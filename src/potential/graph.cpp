#include "potential/graph.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

namespace pathsum {
namespace {

double fold(Op op, double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  switch (op) {
    case Op::power: return std::pow(a, b);
    case Op::atan2: return std::atan2(a, b);
    case Op::min: return std::min(a, b);
    case Op::max: return std::max(a, b);
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::abs: return std::abs(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::atan: return std::atan(a);
    case Op::erf: return std::erf(a);
    case Op::step: return a == 0.0 ? 0.5 : static_cast<double>(a > 0.0);
    default: return std::floor(a);
  }
}

bool takes_two(Op op) { return op >= Op::power && op <= Op::max; }

/// The value of a materialised constant, and 0 for any other node.
double constant_in(const Graph::Node& node) {
  return node.op == Op::affine && node.a == 0 ? node.alpha : 0.0;
}

std::size_t hash_of(const Graph::Node& node) {
  auto hash = static_cast<std::uint64_t>(node.op);
  for (const std::uint64_t part :
       {std::uint64_t{node.a} << 32 | node.b, std::bit_cast<std::uint64_t>(node.alpha + 0.0),
        std::bit_cast<std::uint64_t>(node.beta + 0.0)}) {
    hash = (hash ^ part) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 32;
  }
  return hash;
}

}  // namespace

NodeId& Graph::entry_for(const Node& node) {
  for (std::size_t place = hash_of(node);; ++place) {
    NodeId& entry = known_[place & (known_.size() - 1)];
    if (entry == 0 || nodes_[entry] == node) return entry;
  }
}

Term Graph::intern(const Node& node) {
  if (2 * nodes_.size() > known_.size()) {
    known_.assign(4 * known_.size(), 0);
    for (NodeId id = 1; id < nodes_.size(); ++id) entry_for(nodes_[id]) = id;
  }
  NodeId& entry = entry_for(node);
  if (entry == 0) {
    entry = static_cast<NodeId>(nodes_.size());
    nodes_.push_back(node);
  }
  return {1.0, entry};
}

Term Graph::coordinate(std::size_t index) { return intern({Op::coordinate, static_cast<NodeId>(index)}); }

Term Graph::scaled(Term term, double factor) {
  const double scale = term.scale * factor;
  return {scale, scale == 0.0 ? 0 : term.node};
}

Term Graph::add(Term a, Term b) {
  if (a.is_zero()) return b;
  if (b.is_zero()) return a;
  if (a.node == b.node) return scaled({1.0, a.node}, a.scale + b.scale);
  if (a.node < b.node) std::swap(a, b);
  return intern({b.is_constant() ? Op::affine : Op::linear, a.node, b.node, a.scale, b.scale});
}

Term Graph::multiply(Term a, Term b) {
  if (a.is_constant()) return scaled(b, a.scale);
  if (b.is_constant()) return scaled(a, b.scale);
  return scaled(intern({Op::product, std::max(a.node, b.node), std::min(a.node, b.node)}), a.scale * b.scale);
}

Term Graph::divide(Term a, Term b) {
  const Term ratio = b.is_constant() ? Term{1.0, a.node} : intern({Op::quotient, a.node, b.node});
  return scaled(ratio, a.scale / b.scale);
}

NodeId Graph::materialise(Term term) {
  return term.scale == 1.0 ? term.node : intern({Op::affine, term.node, 0, term.scale}).node;
}

Term Graph::apply(Op op, Term a, Term b) {
  if (a.is_constant() && b.is_constant()) return {fold(op, a.scale, b.scale)};
  const NodeId first = materialise(a);
  return intern({op, first, takes_two(op) ? materialise(b) : 0});
}

std::pair<Term, Term> Graph::partials(NodeId id) {
  const Node node = nodes_[id];
  const Term one{1.0};
  const Term self{1.0, id};
  const Term a{1.0, node.a};
  const Term b{1.0, node.b};
  switch (node.op) {
    case Op::affine:
    case Op::linear: return {{node.alpha}, {node.beta}};
    case Op::product:
      if (node.a == node.b) return {scaled(a, 2.0), {}};
      if (nodes_[node.a].root() == node.b) return {{}, scaled(a, 3.0)};
      return {b, a};
    case Op::quotient: return {divide(one, b), scaled(multiply(self, divide(one, b)), -1.0)};
    case Op::power:
      if (const double exponent = constant_in(nodes_[node.b]);
          exponent != std::round(exponent) && (exponent < 0.0 || exponent > 1.0)) {
        // This saves a second power. The floor under the divisor gives the right limit at 0.
        const Term divisor = apply(Op::max, a, {std::numeric_limits<double>::min()});
        return {scaled(divide(self, divisor), exponent), {}};
      }
      return {multiply(b, apply(Op::power, a, subtract(b, one))), multiply(self, apply(Op::log, a))};
    case Op::atan2: {
      const Term norm = add(multiply(a, a), multiply(b, b));
      return {divide(b, norm), scaled(divide(a, norm), -1.0)};
    }
    case Op::min: return {apply(Op::step, subtract(b, a)), apply(Op::step, subtract(a, b))};
    case Op::max: return {apply(Op::step, subtract(a, b)), apply(Op::step, subtract(b, a))};
    case Op::exp: return {self, {}};
    case Op::log: return {divide(one, a), {}};
    case Op::sqrt: return {divide({0.5}, self), {}};
    case Op::abs: return {subtract(scaled(apply(Op::step, a), 2.0), one), {}};
    case Op::sin: return {apply(Op::cos, a), {}};
    case Op::cos: return {scaled(apply(Op::sin, a), -1.0), {}};
    case Op::sinh: return {apply(Op::cosh, a), {}};
    case Op::cosh: return {apply(Op::sinh, a), {}};
    case Op::tanh: return {subtract(one, multiply(self, self)), {}};
    case Op::atan: return {divide(one, add(one, multiply(a, a))), {}};
    case Op::erf:
      return {scaled(apply(Op::exp, scaled(multiply(a, a), -1.0)), 2.0 * std::numbers::inv_sqrtpi), {}};
    default: return {};
  }
}

std::vector<Term> Graph::gradient(Term output, std::size_t dimensions) {
  std::vector<Term> result(dimensions);
  std::vector<Term> adjoint(output.node + std::size_t{1});
  adjoint[output.node] = {output.scale};
  for (NodeId id = output.node; id > 0; --id) {
    if (adjoint[id].is_zero()) continue;
    const Node node = nodes_[id];
    if (node.op == Op::coordinate) {
      result[node.a] = adjoint[id];
      continue;
    }
    const auto [by_a, by_b] = partials(id);
    if (node.a != 0) adjoint[node.a] = add(adjoint[node.a], multiply(adjoint[id], by_a));
    if (node.b != 0) adjoint[node.b] = add(adjoint[node.b], multiply(adjoint[id], by_b));
  }
  return result;
}

}  // namespace pathsum
