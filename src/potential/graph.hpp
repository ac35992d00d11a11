#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace pathsum {

enum class Op : std::uint8_t {
  one,
  coordinate,  // number a
  affine,      // alpha a + beta
  linear,      // alpha a + beta b
  product,     // a b
  quotient,
  power,
  atan2,
  min,
  max,
  exp,
  log,
  sqrt,
  abs,
  sin,
  cos,
  sinh,
  cosh,
  tanh,
  atan,
  erf,
  step,
  floor,
};

using NodeId = std::uint32_t;

/// A constant times a node. Keeping the constant outside lets 3*x*y and 5*x*y share x*y.
struct Term {
  double scale = 0.0;
  NodeId node = 0;  ///< Node 0 is the number one.

  [[nodiscard]] bool is_constant() const { return node == 0; }
  [[nodiscard]] bool is_zero() const { return node == 0 && scale == 0.0; }
};

/// Real arithmetic with each distinct subexpression stored once, operands before their users.
class Graph {
 public:
  struct Node {
    Op op = Op::one;
    NodeId a = 0;
    NodeId b = 0;
    double alpha = 0.0;
    double beta = 0.0;

    [[nodiscard]] bool is_sum() const { return op == Op::affine || op == Op::linear; }
    /// What it is the square of, or 0.
    [[nodiscard]] NodeId root() const { return op == Op::product && a == b ? a : 0; }
    bool operator==(const Node&) const = default;
  };

  Graph() : nodes_(1), known_(16) {}

  Term coordinate(std::size_t index);
  static Term scaled(Term term, double factor);
  Term add(Term a, Term b);
  Term subtract(Term a, Term b) { return add(a, scaled(b, -1.0)); }
  Term multiply(Term a, Term b);
  Term divide(Term a, Term b);
  /// For the operations from Op::power on. Those of one argument ignore b.
  Term apply(Op op, Term a, Term b = {});

  /// A node that holds the term's value, constant included.
  NodeId materialise(Term term);

  /// Reverse-mode derivatives with respect to the first `dimensions` coordinates.
  std::vector<Term> gradient(Term output, std::size_t dimensions);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

 private:
  /// The entry of known_ that holds this node, or the empty one that will.
  NodeId& entry_for(const Node& node);
  Term intern(const Node& node);
  /// The derivative of a node with respect to each of its operands.
  std::pair<Term, Term> partials(NodeId id);

  std::vector<Node> nodes_;
  std::vector<NodeId> known_;  ///< A hash table with linear probing, at most half full. 0 is empty.
};

}  // namespace pathsum
