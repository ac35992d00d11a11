#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace pathsum {

struct FeynmannShape {
  int inputs = 1;
  /// Real numbers in a row of outputs: with complex_outputs, twice the number of complex ones.
  int outputs = 1;
  /// Complex units in the latent.
  int width = 32;
  /// Blocks.
  int depth = 3;
  int num_paths = 4;
  /// Units in each of the two hidden layers of a block's action network.
  int action_width = 32;
  /// Multiplies every phase. With 0 the paths do not interfere.
  double phase_scale = 1.0;
  /// Keeps the gates at 1 / num_paths.
  bool fixed_gates = false;
  /// The readout is complex-linear, and the outputs are (real, imaginary) pairs.
  bool complex_outputs = false;
};

/// FeynmaNN, for a training loop of your own; `fit` has one ready. Each block maps the complex latent z to
///   ModReLU(sum_k g_k exp(i alpha_k(z)) (W_k z + b_k)).
/// T is float or double. Tables go row after row, and may have any number of rows. A call runs on the
/// calling thread, and any number of threads may call the const members at once.
template <class T>
class Feynmann {
 public:
  struct Gradient {
    std::vector<T> by_parameters;  ///< Summed over the rows.
    std::vector<T> by_inputs;
  };

  /// Starts from random parameters. Throws InputError for a size out of range.
  explicit Feynmann(const FeynmannShape& shape, std::uint64_t seed = 0);

  [[nodiscard]] const FeynmannShape& shape() const { return shape_; }
  /// Block after block, and then the readout: see docs/feynmann.md.
  [[nodiscard]] std::span<T> parameters() { return parameters_; }
  [[nodiscard]] std::span<const T> parameters() const { return parameters_; }

  [[nodiscard]] std::vector<T> forward(std::span<const T> inputs) const;
  /// The derivatives of sum(forward(inputs) * by_outputs).
  [[nodiscard]] Gradient backward(std::span<const T> inputs, std::span<const T> by_outputs) const;

 private:
  FeynmannShape shape_;
  std::vector<T> parameters_;
};

extern template class Feynmann<float>;
extern template class Feynmann<double>;

}  // namespace pathsum
