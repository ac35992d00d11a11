#include "potential/statements.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace pathsum {
namespace {

/// A result with few readers waits at most this many statements for a long sum to take it up.
constexpr std::size_t longest_wait = 48;
constexpr std::uint32_t few_readers = 6;

/// Only such a factor may be multiplied into a difference, which must stay zero where it was: it may be
/// under a root. A derivative need not be so exact.
bool is_exact_factor(double factor) {
  int exponent = 0;
  return std::abs(factor) == 1.0 || std::abs(std::frexp(factor, &exponent)) == 0.5;
}

/// Merges sums and products into the sums that read them, where that is cheaper than storing them.
class Gathering {
 public:
  Gathering(const Graph& graph, std::span<const Term> outputs)
      : nodes_(graph.nodes()), readers_(nodes_.size()) {
    for (const Term output : outputs) ++readers_[output.node].all;
    for (std::size_t id = nodes_.size() - 1; id > 0; --id) {
      const Graph::Node& node = nodes_[id];
      if (readers_[id].all == 0 || node.op == Op::coordinate) continue;
      for (const NodeId operand : {node.a, node.b}) {
        ++readers_[operand].all;
        if (!node.is_sum() && node.root() == 0) ++readers_[operand].beyond_sums_and_squares;
      }
    }
  }

  [[nodiscard]] Statement statement_for(NodeId id, bool is_derivative) {
    const Graph::Node& node = nodes_[id];
    if (node.op == Op::coordinate) return {node.op, id, {}};
    if (node.op == Op::product) return {Op::linear, id, {shaped(product(node, 1.0))}};
    if (node.is_sum()) return sum_of({{node.alpha, node.a}, {node.beta, node.b}}, id, is_derivative);
    return {node.op, id, {{.a = node.a, .b = node.b, .shape = Shape::product}}};
  }

  [[nodiscard]] Statement sum_of(std::initializer_list<Term> terms, NodeId result, bool is_derivative) {
    Statement sum{Op::linear, result, {}};
    for (open_.assign(terms); !open_.empty();) {
      const auto [scale, id] = open_.back();
      open_.pop_back();
      const Graph::Node& node = nodes_[id];
      const bool is_private = readers_[id].all == 1;
      if ((is_private && node.is_sum() && is_exact_factor(scale)) || (is_derivative && is_stretch(id))) {
        open_.insert(open_.end(), {{scale * node.alpha, node.a}, {scale * node.beta, node.b}});
      } else if (node.op == Op::product && readers_[id].all <= 2 &&
                 readers_[id].beyond_sums_and_squares == 0) {
        sum.summands.push_back(product(node, scale));
      } else if (id != 0 || scale != 0.0) {
        sum.summands.push_back({id, 0, scale});
      }
    }
    if (sum.summands.empty()) sum.summands.emplace_back();
    merge_multiples(sum.summands);
    for (Summand& summand : sum.summands) summand = shaped(summand);
    return sum;
  }

 private:
  struct Readers {
    std::uint32_t all = 0;
    std::uint32_t beyond_sums_and_squares = 0;
  };

  /// The difference of a coordinate from another or from a constant, if it need never be stored.
  [[nodiscard]] bool is_stretch(NodeId id) const {
    const Graph::Node& node = nodes_[id];
    return node.is_sum() && std::abs(node.alpha) == 1.0 && readers_[id].beyond_sums_and_squares == 0 &&
           nodes_[node.a].op == Op::coordinate && nodes_[node.b].op <= Op::coordinate;
  }

  [[nodiscard]] Summand product(const Graph::Node& node, double scale) const {
    for (const auto& [factor, id] : {std::pair(node.a, node.b), std::pair(node.b, node.a)}) {
      const Graph::Node& line = nodes_[id];
      if (line.op == Op::affine && readers_[id].all == 1 && is_exact_factor(scale))
        return {factor, line.a, scale * line.alpha, scale * line.beta, Shape::product};
    }
    return {node.a, node.b, scale, 0.0, Shape::product};
  }

  /// The shape that stores the least for the same summand.
  [[nodiscard]] Summand shaped(const Summand& summand) const {
    const auto [a, b, alpha, beta, shape] = summand;
    const Graph::Node& first = nodes_[a];
    if (shape != Shape::product) return summand;
    if (a == b && beta == 0.0 && is_stretch(a))
      return {first.a, first.b, alpha, first.alpha * first.beta, Shape::spring};
    if (a == b && first.root() != 0) return {first.a, 0, alpha, beta, Shape::even_quartic};
    if (a == b) return {a, 0, alpha, beta, Shape::quadratic};
    if (nodes_[b].root() == a) return {a, 0, alpha, beta, Shape::odd_cubic};
    if (first.root() == b && beta == 0.0) return {b, 0, alpha, beta, Shape::odd_cubic};
    return summand;
  }

  /// A multiple of a joins another, or goes into the beta of a product with a, where it is free.
  static void merge_multiples(std::vector<Summand>& summands) {
    std::ranges::stable_sort(summands, {},
                             [](const Summand& summand) { return std::pair(summand.a, ~summand.b); });
    std::size_t last = 0;
    for (const Summand& next : std::span(summands).subspan(1)) {
      Summand& kept = summands[last];
      if (next.shape == Shape::multiple && next.a == kept.a) {
        (kept.shape == Shape::product ? kept.beta : kept.alpha) += next.alpha;
      } else {
        summands[++last] = next;
      }
    }
    summands.resize(last + 1);
  }

  const std::vector<Graph::Node>& nodes_;
  std::vector<Readers> readers_;
  std::vector<Term> open_;
};

/// In rising order of their results.
Program gather(const Graph& graph, std::span<const Term> outputs, std::size_t values, NodeId last_of_value) {
  Gathering gathering(graph, outputs);
  Program program{.first_output = static_cast<NodeId>(graph.nodes().size()),
                  .results = graph.nodes().size() + outputs.size()};
  std::vector<bool> is_read(program.results);
  for (auto id = static_cast<NodeId>(program.results - 1); id > 0; --id) {
    if (id >= program.first_output) {
      const std::size_t n = id - program.first_output;
      program.statements.push_back(gathering.sum_of({outputs[n]}, id, n >= values));
    } else if (is_read[id]) {
      program.statements.push_back(gathering.statement_for(id, id > last_of_value));
    } else {
      continue;
    }
    for (const Summand& summand : program.statements.back().summands)
      is_read[summand.a] = is_read[summand.b] = true;
  }
  std::ranges::reverse(program.statements);
  return program;
}

/// Goes through the coordinates once, and does each part of the gradient as soon as the part of the value
/// that it needs is done: term by term, as one would by hand.
void sort_for_locality(const Graph& graph, NodeId last_of_value, Program& program) {
  struct Need {
    NodeId coordinate = 0;
    NodeId of_value = 0;
  };
  std::vector<Need> needs(program.results);
  for (const Statement& statement : program.statements) {
    Need& need = needs[statement.result];
    if (statement.op == Op::coordinate) {
      need.coordinate = graph.nodes()[statement.result].a;
    } else if (statement.result <= last_of_value) {
      need.of_value = statement.result;
    }
    for (const Summand& summand : statement.summands) {
      for (const Need& other : {needs[summand.a], needs[summand.b]})
        need = {std::max(need.coordinate, other.coordinate), std::max(need.of_value, other.of_value)};
    }
  }
  std::ranges::sort(program.statements, {}, [&](const Statement& statement) {
    return std::tuple(needs[statement.result].coordinate, needs[statement.result].of_value, statement.result);
  });
}

/// Adds up a long sum in pieces, each soon after its summands are known, so that they need not be kept.
void cut_long_sums(Program& program) {
  std::vector<std::size_t> position(program.results);
  std::vector<std::uint32_t> readers = program.readers();
  readers[0] += few_readers + 1;
  for (std::size_t n = 0; const Statement& statement : program.statements) position[statement.result] = n++;
  const auto ready = [&](const Summand& summand) {
    return std::max(position[summand.a], position[summand.b]);
  };

  std::vector<std::vector<Statement>> pieces_after(program.statements.size());
  for (Statement& statement : program.statements) {
    if (statement.summands.size() < 2) continue;
    std::vector<Summand> summands = std::exchange(statement.summands, {});
    std::ranges::stable_sort(summands, {}, ready);
    std::size_t deadline = SIZE_MAX;
    for (const Summand& summand : summands) {
      if (ready(summand) > deadline) {
        std::vector<Statement>& place = pieces_after[ready(statement.summands.back())];
        place.push_back(std::exchange(statement, {Op::linear, statement.result, {}, true}));
        deadline = SIZE_MAX;
      }
      statement.summands.push_back(summand);
      if (std::min(readers[summand.a], readers[summand.b]) <= few_readers)
        deadline = std::min(deadline, ready(summand) + longest_wait);
    }
  }
  for (std::size_t n = 0; Statement & statement : std::exchange(program.statements, {})) {
    program.statements.push_back(std::move(statement));
    std::ranges::move(pieces_after[n++], std::back_inserter(program.statements));
  }
}

/// A statement that reads the one before it has to wait for that store. So within short runs of
/// statements, those that are independent come together.
void interleave(Program& program) {
  constexpr std::size_t run = 32;
  std::vector<std::size_t> depth(program.results);
  std::vector<std::pair<std::size_t, std::size_t>> order;
  for (const Statement& statement : program.statements) {
    std::size_t& own = depth[statement.result];
    own = std::max(order.size() / run * run, own + 1);
    for (const Summand& summand : statement.summands)
      own = std::max({own, depth[summand.a] + 1, depth[summand.b] + 1});
    order.emplace_back(own, order.size());
  }
  std::ranges::sort(order);
  std::vector<Statement> statements = std::exchange(program.statements, {});
  for (const auto& [level, n] : order) program.statements.push_back(std::move(statements[n]));
}

}  // namespace

std::vector<std::uint32_t> Program::readers() const {
  std::vector<std::uint32_t> counts(results);
  for (const Statement& statement : statements) {
    for (const Summand& summand : statement.summands) {
      ++counts[summand.a];
      ++counts[summand.b];
    }
  }
  return counts;
}

Program arrange(const Graph& graph, std::span<const Term> outputs, std::size_t values) {
  const NodeId last_of_value = std::ranges::max(outputs.first(values), {}, &Term::node).node;
  Program program = gather(graph, outputs, values, last_of_value);
  sort_for_locality(graph, last_of_value, program);
  cut_long_sums(program);
  interleave(program);
  return program;
}

}  // namespace pathsum
