#pragma once

#include <span>

#include "expansion/kernels.hpp"
#include "expansion/probe.hpp"

namespace pathsum::expansion {

struct NetworkShape {
  std::size_t dimensions = 1;
  std::size_t parameters = 0;
  /// Mirror images included.
  std::size_t neurons = 50;
  bool has_two_outputs = false;
  /// Complex weights, and so complex frequencies. It needs two outputs.
  bool oscillates = false;
  /// Neurons come in pairs that swap under x -> -x, and an odd one out is its own image.
  bool is_even = false;

  /// A path's row of inputs: 1, the time, the integrals of v_i and of v_i^2 in turn for each normalised
  /// coordinate v_i, and then p_j and p_j^2 in turn for each parameter.
  [[nodiscard]] std::size_t inputs() const { return 2 + 2 * dimensions + 2 * parameters; }
  [[nodiscard]] std::size_t planes() const { return has_two_outputs ? 2 : 1; }
  [[nodiscard]] std::size_t free_neurons() const { return is_even ? (neurons + 1) / 2 : neurons; }
};

/// Normalised inputs and targets of some paths, in rows; a multiple of column_block of them.
struct PathBatch {
  Rows<const float> inputs;
  Rows<const float> targets;
  std::size_t columns = 0;
};

/// The published network: y = d_0 + sum_k a_k exp(-d_k - sum_i b_ki integral of (v - c_i)^2).
///
/// All of its inputs are linear in three numbers per path, so the weights are first collapsed onto
/// those. The function and the gradient are the same, at less than half the work.
class PathNetwork {
 public:
  static constexpr std::size_t centres = 7;
  /// Inputs are scaled so that the range is [-6, 6], as it is in the paper.
  static constexpr double half_range = 6.0;

  /// Each neuron starts on one of the paths, chosen in proportion to its target.
  PathNetwork(const NetworkShape& shape, const PathBatch& paths, Draws& draws);

  /// The summed L1 loss. The outputs stay until the next call.
  double loss(const PathBatch& batch) { return run(batch, false); }
  double loss_and_gradient(const PathBatch& batch) { return run(batch, true); }
  /// A step of Adam along the last gradient, and then the constraint on the frequencies.
  void step(float rate);

  [[nodiscard]] const Buffer<float>& outputs() const { return outputs_; }
  [[nodiscard]] std::vector<float>& parameters() { return parameters_; }
  [[nodiscard]] const std::vector<float>& gradient() const { return gradient_; }

  /// The collapsed form at the last call: y = bias + sum_k amplitude_k exp(sum_n weight_kn input_n).
  [[nodiscard]] Complex bias() const {
    return {parameters_[0], shape_.has_two_outputs ? parameters_[1] : 0.0F};
  }
  [[nodiscard]] Complex amplitude(std::size_t k) const { return {amplitudes_[0][k], amplitudes_[1][k]}; }
  [[nodiscard]] Complex weight(std::size_t k, std::size_t input) const {
    return {weights_[0][k * shape_.inputs() + input], weights_[1][k * shape_.inputs() + input]};
  }

 private:
  /// Where things are in the vector of parameters. A neuron's row is d_k, its b_ki, and then its weights
  /// for the parameters; imaginary parts follow the real ones.
  [[nodiscard]] static std::size_t centre_at(std::size_t coordinate) { return 2 + coordinate * centres; }
  [[nodiscard]] std::size_t amplitude_at(std::size_t plane, std::size_t k) const;
  [[nodiscard]] std::size_t row_at(std::size_t plane, std::size_t k) const;
  [[nodiscard]] std::size_t weight_planes() const { return shape_.oscillates ? 2 : 1; }

  double run(const PathBatch& batch, bool wants_gradient);
  void collapse();
  void mirror();
  void fold_mirrors();
  void expand_gradient();

  NetworkShape shape_;
  std::vector<float> parameters_;
  std::vector<float> gradient_;
  std::vector<float> mean_;
  std::vector<float> mean_square_;
  std::array<float, 2> decayed_{1.0F, 1.0F};
  Buffer<float> weights_;
  Buffer<float> amplitudes_;
  Buffer<float> weight_gradient_;
  Buffer<float> amplitude_gradient_;
  Buffer<float> hidden_;
  Buffer<float> signs_;
  Buffer<float> outputs_;
};

}  // namespace pathsum::expansion
