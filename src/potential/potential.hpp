#pragma once

#include <array>
#include <cstddef>

#include "lanes/rows.hpp"

namespace pathsum {

/// One batched call: x[coordinate][point] to V and its gradient, real and imaginary planes apart.
/// An undefined value is a NaN. Planes that are left null are not wanted.
struct PotentialBatch {
  Rows<const double> x;
  std::size_t points = 0;  ///< A multiple of column_block.
  std::array<double*, 2> value{};
  std::array<Rows<double>, 2> gradient{};
};

struct PotentialTraits {
  std::size_t dimensions = 1;
  bool is_complex = false;
  /// False if V may have a kink or a step, which lowers the order of every method.
  bool is_smooth = true;
  bool has_steps = false;
  /// A polynomial can hide nothing between a few points.
  bool is_polynomial = false;
  /// Arithmetic operations for V and its gradient at one point; work is budgeted by this count.
  double operations = 1.0;
  std::size_t preferred_batch = column_block;
  bool is_thread_safe = true;
  /// Whether `evaluate` uses kernels alone, so that it works on a stream.
  bool runs_on_gpu = false;

  [[nodiscard]] std::size_t planes() const { return is_complex ? 2 : 1; }
};

class Potential {
 public:
  virtual ~Potential() = default;
  [[nodiscard]] virtual const PotentialTraits& traits() const = 0;
  virtual void evaluate(const PotentialBatch& batch) const = 0;
};

}  // namespace pathsum
