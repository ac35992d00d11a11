#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "potential/potential.hpp"
#include "potential/statements.hpp"

namespace pathsum {

/// Straight-line code for a machine that keeps one running sum in registers. Operands are numbered rows of
/// points: a row of ones, the coordinates, the outputs, and then slots that are reused as values die.
struct Tape {
  /// Op::linear adds a summand to the sum. Unless `out` is 0, the sum then goes there and starts again.
  /// Any other op is out = op(a, b).
  struct Instruction {
    Op op = Op::linear;
    Shape shape = Shape::multiple;
    bool resumes = false;  ///< On a sum's last instruction: it is added to `out`.
    std::uint32_t a = 0;
    std::uint32_t b = 0;
    std::uint32_t out = 0;
    double alpha = 0.0;
    double beta = 0.0;
  };

  std::vector<Instruction> code;
  std::size_t dimensions = 0;
  std::size_t planes = 0;
  bool has_gradient = false;
  std::size_t slots = 0;
};

/// `outputs` holds the value's planes, and then may hold the gradient of each.
Tape compile_tape(const Graph& graph, const std::vector<Term>& outputs, std::size_t dimensions,
                  std::size_t planes);

/// The kernel's task.
struct TapeRun {
  std::span<const Tape::Instruction> code;
  double* const* rows = nullptr;
  std::size_t columns = 0;
};

void run_tape(const Tape& tape, const PotentialBatch& batch);

}  // namespace pathsum
