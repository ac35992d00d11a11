#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "exec/executor.hpp"
#include "lanes/rows.hpp"
#include "linalg/matrix.hpp"
#include "nn/network.hpp"

namespace pathsum {

/// Adam. For each of the given weight matrices it runs in the eigenbases of the running means of G G^T and
/// G^T G, where G is that matrix's gradient; this is the method known as SOAP. Without any it is plain Adam.
class Optimiser {
 public:
  /// `size` is a multiple of column_block.
  Optimiser(std::size_t size, std::span<const WeightMatrix> matrices);

  /// The gradient is the sum of the rows of `gradients`, which are zeroed.
  void step(float* parameters, Buffer<float>& gradients, float rate, Executor& executor);

 private:
  /// The rows or the columns of a weight matrix. Both members are empty if it is too long to rotate.
  struct Side {
    Eigen::MatrixXf moments;
    Eigen::MatrixXf basis;
  };

  /// Eigen's matrices go column by column, so it sees the transpose.
  struct Frame {
    WeightMatrix matrix;
    Side left;
    Side right;
    Eigen::MatrixXf scratch;

    [[nodiscard]] Eigen::Map<Eigen::MatrixXf> in(float* array) const {
      return {array + matrix.offset, static_cast<Index>(matrix.columns), static_cast<Index>(matrix.rows)};
    }
  };

  void run_adam(float* parameters, Rows<float> gradients, std::size_t shares, float rate, Executor& executor);
  void learn_bases(Frame& frame, float* gradient);

  std::size_t size_;
  std::size_t steps_ = 0;
  std::vector<Frame> frames_;
  Buffer<float> mean_;
  Buffer<float> mean_square_;
  Buffer<float> change_;
};

}  // namespace pathsum
