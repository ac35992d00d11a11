#pragma once

#include <span>
#include <vector>

#include "potential/graph.hpp"

namespace pathsum {

/// What one instruction adds to a sum. A square is cheaper to compute again than to store and load.
enum class Shape : std::uint8_t {
  linear,        // alpha a + beta b
  product,       // a (alpha b + beta)
  multiple,      // alpha a
  quadratic,     // a (alpha a + beta)
  odd_cubic,     // a (alpha a^2 + beta)
  even_quartic,  // a^2 (alpha a^2 + beta)
  spring,        // alpha (a + beta b)^2
};

/// An operand that the shape does not use is node 0, the number one.
struct Summand {
  NodeId a = 0;
  NodeId b = 0;
  double alpha = 0.0;
  double beta = 0.0;
  Shape shape = Shape::multiple;
};

/// A value that is stored: a sum of any length (Op::linear), or a function of its one summand's a and b.
struct Statement {
  Op op = Op::linear;
  NodeId result = 0;
  std::vector<Summand> summands;
  bool resumes = false;  ///< It adds to what an earlier statement left in its result.
};

struct Program {
  std::vector<Statement> statements;  ///< In the order to run them. A coordinate's has no summands.
  NodeId first_output = 0;            ///< Output n is the result first_output + n.
  std::size_t results = 0;            ///< All results are below this.

  /// How many operands name each result.
  [[nodiscard]] std::vector<std::uint32_t> readers() const;
};

/// The statements that compute the outputs, in an order that keeps few results alive at once. The first
/// `values` outputs are what the others were derived from.
Program arrange(const Graph& graph, std::span<const Term> outputs, std::size_t values);

}  // namespace pathsum
