#pragma once

#include <cstddef>

#include "lanes/rows.hpp"

namespace pathsum {

/// A matrix in memory, with any strides.
template <class T>
struct Weights {
  const T* data = nullptr;
  std::size_t outputs = 0;
  std::size_t inputs = 0;
  std::size_t output_stride = inputs;
  std::size_t input_stride = 1;

  [[nodiscard]] Weights transposed() const { return {data, inputs, outputs, input_stride, output_stride}; }
};

/// out = weights * in, plus the bias if there is one, plus the old `out` if `accumulate` is set.
/// The weights and the bias are always the host's, and `multiply` mirrors them.
template <class T>
struct DenseProduct {
  Weights<T> weights;
  Rows<const T> in;
  Rows<T> out;
  std::size_t columns = 0;  ///< A multiple of column_block.
  const T* bias = nullptr;
  bool accumulate = false;
};

/// Where derivatives with respect to parameters are summed. Parameter p has `lanes` sums, and column c
/// adds to sum c % lanes: one lane gives a batch's gradient, one lane a path gives a Jacobian.
template <class T>
struct GradientSink {
  T* data = nullptr;
  std::size_t lanes = 1;  ///< 1, or a multiple of column_block that divides the column count.

  [[nodiscard]] constexpr GradientSink from(std::size_t parameter) const {
    return {data + parameter * lanes, lanes};
  }
};

/// sink[l * right_rows + r] += left[l] * right[r], column by column. No `right` means one row of ones.
template <class T>
struct OuterProduct {
  Rows<const T> left;
  std::size_t left_rows = 0;
  Rows<const T> right;
  std::size_t right_rows = 1;
  std::size_t columns = 0;
  GradientSink<T> sink;
};

void multiply(const DenseProduct<float>& product);
void multiply(const DenseProduct<double>& product);
void accumulate(const OuterProduct<float>& product);
void accumulate(const OuterProduct<double>& product);

}  // namespace pathsum
