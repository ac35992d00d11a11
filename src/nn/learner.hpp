#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "exec/executor.hpp"
#include "nn/optimiser.hpp"
#include "nn/tile.hpp"

namespace pathsum {

/// Inputs and targets of order one, row after row, with each row's weight in the loss.
struct Examples {
  std::vector<float> inputs;
  std::vector<float> targets;
  std::vector<float> weights;

  [[nodiscard]] std::size_t size() const { return weights.size(); }
};

enum class Descent : std::uint8_t { adam, rotated_adam };

/// A network, its parameters and its optimiser, for weighted least squares on all of an executor's threads.
class Learner {
 public:
  /// The network starts as the zero function.
  Learner(const Architecture& shape, Descent descent, const RandomKey& key, Executor& executor);

  [[nodiscard]] std::span<const float> parameters() const { return {parameters_.data(), parameter_count_}; }

  /// One step on the given rows, a multiple of column_block of them. Returns their loss before it.
  double step(const Examples& examples, std::span<const std::uint32_t> rows, double rate);

  void predict(std::span<const float> inputs, std::span<float> outputs);
  /// The weighted mean of the squared errors.
  double loss(const Examples& examples);

 private:
  double add_gradient(const Examples& examples, std::span<const std::uint32_t> rows, float scale,
                      TileNetwork<float>& tile, float* gradient) const;

  Architecture shape_;
  Executor& executor_;
  std::vector<TileNetwork<float>> workers_;
  std::size_t parameter_count_;
  Buffer<float> parameters_;
  Buffer<float> gradients_;  ///< One row per share of a batch.
  Optimiser optimiser_;
};

}  // namespace pathsum
