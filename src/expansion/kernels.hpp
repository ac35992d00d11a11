#pragma once

#include <array>
#include <cstddef>

#include "lanes/rows.hpp"

/// The expansion's vectorised loops. Column counts are multiples of column_block, and an imaginary
/// plane that is null means that the numbers are real.
namespace pathsum::expansion {

/// out[l * right_rows + r] = left[l] * right[r], column by column.
struct RowProducts {
  Rows<const double> left;
  std::size_t left_rows = 1;
  Rows<const double> right;
  std::size_t right_rows = 1;
  Rows<double> out;
  std::size_t columns = 0;
};

/// terms[k * images + g] = signs[k] exp(terms[k * images + g] + shared[g]), and the sum of them all.
struct TermPass {
  std::array<Rows<double>, 2> terms{};
  std::array<Rows<const double>, 2> shared{};
  const double* signs = nullptr;
  std::size_t neurons = 0;
  std::size_t images = 1;
  std::size_t columns = 0;
  std::array<double*, 2> sum{};
};

inline constexpr std::size_t max_path_inputs = 14;

/// y = bias + sum_k amplitude_k exp(weights_k . inputs) on a batch of paths, and the gradient of the
/// summed |y - target|, each output apart. Every array of pairs holds a real and an imaginary plane.
struct NetworkPass {
  Rows<const float> inputs;
  std::size_t input_count = 0;
  std::array<const float*, 2> targets{};
  std::size_t columns = 0;
  std::size_t neurons = 0;
  std::array<const float*, 2> weights{};  ///< [neuron][input]
  std::array<const float*, 2> amplitudes{};
  std::array<float, 2> bias{};
  /// Work space of one row per neuron, and two rows for the signs of the misses.
  std::array<Rows<float>, 2> hidden{};
  Rows<float> signs;
  std::array<float*, 2> outputs{};
  /// All left null if only the outputs and the loss are wanted.
  std::array<float*, 2> weight_gradient{};
  std::array<float*, 2> amplitude_gradient{};
  float* bias_gradient = nullptr;
};

/// One step of Adam (Kingma and Ba), with the corrections for its start folded into `rate`.
struct AdamPass {
  float* parameters = nullptr;
  const float* gradient = nullptr;
  float* mean = nullptr;
  float* mean_square = nullptr;
  std::size_t count = 0;
  float rate = 0.0F;

  static constexpr float mean_decay = 0.9F;
  static constexpr float square_decay = 0.999F;
};

void multiply_rows(const RowProducts& products);
void exponentiate_terms(const TermPass& pass);

/// Returns the summed loss.
double run_network(const NetworkPass& pass);
void step_adam(const AdamPass& pass);

}  // namespace pathsum::expansion
