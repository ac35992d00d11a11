#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "potential/graph.hpp"

namespace pathsum {

/// Straight-line code over slots, each of which holds tape_width points. Slot 0 holds ones, the
/// next `inputs` slots hold the coordinates, and the rest are reused as values die.
struct Tape {
  struct Instruction {
    Op op = Op::one;
    std::uint32_t out = 0;
    std::uint32_t a = 0;
    std::uint32_t b = 0;
    std::uint32_t c = 0;
    double alpha = 0.0;
    double beta = 0.0;
  };

  std::vector<Instruction> code;
  std::vector<std::uint32_t> outputs;  ///< Slots.
  std::size_t inputs = 0;
  std::size_t slots = 0;
};

inline constexpr std::size_t tape_width = 32;

Tape compile_tape(Graph& graph, const std::vector<Term>& outputs, std::size_t inputs);

/// The kernel's task.
struct TapeRun {
  std::span<const Tape::Instruction> code;
  std::span<const double* const> inputs;
  double* const* outputs = nullptr;
  std::span<const std::uint32_t> output_slots;
  std::size_t points = 0;
  double* slots = nullptr;  ///< A set of them for every tape_width columns.
  std::size_t slot_count = 0;
  std::size_t columns = 0;  ///< How many points are in flight.
};

/// inputs[i] and outputs[j] are rows of `points` values. A null output is skipped.
void run_tape(const Tape& tape, const double* const* inputs, double* const* outputs, std::size_t points);

}  // namespace pathsum
