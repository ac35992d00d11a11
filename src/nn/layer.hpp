#pragma once

#include <cmath>
#include <span>

#include "lanes/dense.hpp"
#include "lanes/random.hpp"

namespace pathsum {

/// An affine map whose weights, and then biases, start at `offset` in a parameter array.
struct Layer {
  std::size_t offset = 0;
  std::size_t inputs = 0;
  std::size_t outputs = 0;

  [[nodiscard]] std::size_t biases() const { return offset + inputs * outputs; }
  [[nodiscard]] std::size_t end() const { return biases() + outputs; }

  template <class T>
  void initialise(std::span<T> parameters, const RandomKey& key, double gain, double bias_gain) const {
    const std::vector<float> noise = normals(key.branch(offset), end() - offset);
    for (std::size_t p = offset; p < end(); ++p) {
      const double scale = p < biases() ? gain / std::sqrt(static_cast<double>(inputs)) : bias_gain;
      parameters[p] = static_cast<T>(scale * noise[p - offset]);
    }
  }

  template <class T>
  void forward(const T* parameters, Rows<const T> in, Rows<T> out, std::size_t columns) const {
    multiply(
        DenseProduct<T>{{parameters + offset, outputs, inputs}, in, out, columns, parameters + biases()});
  }

  template <class T>
  void add_gradient(Rows<const T> in, Rows<const T> by_output, std::size_t columns,
                    GradientSink<T> sink) const {
    if (!sink.data) return;
    accumulate(OuterProduct<T>{by_output, outputs, in, inputs, columns, sink.from(offset)});
    accumulate(OuterProduct<T>{by_output, outputs, {}, 1, columns, sink.from(biases())});
  }

  template <class T>
  void propagate_back(const T* parameters, Rows<const T> by_output, Rows<T> by_input, std::size_t columns,
                      bool adds = false) const {
    const Weights<T> weights{parameters + offset, outputs, inputs};
    multiply(DenseProduct<T>{weights.transposed(), by_output, by_input, columns, nullptr, adds});
  }
};

/// A row stride that keeps the rows of a wide batch out of each other's cache sets.
constexpr std::size_t padded(std::size_t columns) { return columns + 16; }

}  // namespace pathsum
