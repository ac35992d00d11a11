#include "potential/tape.hpp"

#include <optional>
#include <utility>

namespace pathsum {
namespace {

class Assembler {
 public:
  Assembler(const Program& program, std::size_t outputs, Tape& tape)
      : tape_(tape),
        first_slot_(1 + tape.dimensions + outputs),
        rows_(program.results),
        readers_(program.readers()) {
    for (std::size_t n = 0; n < outputs; ++n) rows_[program.first_output + n] = 1 + tape.dimensions + n;
  }

  void name_coordinate(NodeId result, std::uint32_t number) { rows_[result] = 1 + number; }

  void add(const Statement& statement) {
    std::vector<Tape::Instruction>& code = tape_.code;
    std::optional<std::size_t> lone_multiple;
    for (const auto& [a, b, alpha, beta, shape] : statement.summands) {
      if (shape == Shape::multiple && lone_multiple) {
        Tape::Instruction& pair = code[*std::exchange(lone_multiple, {})];
        pair = {Op::linear, Shape::linear, false, pair.a, read(a), 0, pair.alpha, alpha};
        continue;
      }
      if (shape == Shape::multiple) lone_multiple = code.size();
      code.push_back({statement.op, shape, false, read(a), read(b), 0, alpha, beta});
    }
    if (rows_[statement.result] == 0) rows_[statement.result] = take_slot();
    code.back().resumes = statement.resumes;
    code.back().out = rows_[statement.result];
  }

 private:
  std::uint32_t read(NodeId result) {
    if (--readers_[result] == 0 && rows_[result] >= first_slot_) spare_.push_back(rows_[result]);
    return rows_[result];
  }

  /// The one freed last is the likeliest to be in the cache.
  std::uint32_t take_slot() {
    if (spare_.empty()) return first_slot_ + tape_.slots++;
    const std::uint32_t slot = spare_.back();
    spare_.pop_back();
    return slot;
  }

  Tape& tape_;
  std::size_t first_slot_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::uint32_t> readers_;
  std::vector<std::uint32_t> spare_;
};

}  // namespace

Tape compile_tape(const Graph& graph, const std::vector<Term>& outputs, std::size_t dimensions,
                  std::size_t planes) {
  const Program program = arrange(graph, outputs, planes);
  Tape tape{.dimensions = dimensions, .planes = planes, .has_gradient = outputs.size() > planes};
  Assembler assembler(program, outputs.size(), tape);
  for (const Statement& statement : program.statements) {
    if (statement.op == Op::coordinate) {
      assembler.name_coordinate(statement.result, graph.nodes()[statement.result].a);
    } else {
      assembler.add(statement);
    }
  }
  return tape;
}

}  // namespace pathsum
