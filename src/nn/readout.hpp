#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "nn/layer.hpp"
#include "nn/network.hpp"

namespace pathsum {

/// From a complex latent (real parts, then imaginary parts) to the outputs: any real-linear map, or a
/// complex-linear one whose outputs are (real, imaginary) pairs of rows. The complex map's parameters
/// are the real parts of its weights, their imaginary parts, and a bias for each row.
template <class T>
class Readout {
 public:
  Readout(std::size_t offset, std::size_t units, std::size_t outputs, bool is_complex)
      : stored_{offset, is_complex ? units : 2 * units, outputs},
        real_form_{0, 2 * units, outputs},
        is_complex_(is_complex) {}

  [[nodiscard]] std::size_t end() const { return stored_.end(); }
  [[nodiscard]] WeightMatrix matrix() const { return {stored_.offset, stored_.outputs, stored_.inputs}; }

  void initialise(std::span<T> parameters, const RandomKey& key, T gain) const {
    stored_.initialise(parameters, key, gain, 0.0);
  }

  void forward(const T* parameters, Rows<const T> latent, Rows<T> out, std::size_t columns) {
    if (is_complex_) expand(parameters);
    real_form_.template forward<T>(real_parameters(parameters), latent, out, columns);
  }

  void backward(const T* parameters, Rows<const T> latent, Rows<const T> by_output, Rows<T> by_latent,
                std::size_t columns, GradientSink<T> sink) {
    real_form_.template propagate_back<T>(real_parameters(parameters), by_output, by_latent, columns);
    if (!is_complex_) {
      stored_.template add_gradient<T>(latent, by_output, columns, sink);
    } else if (sink.data) {
      add_complex_gradient(latent, by_output, columns, sink);
    }
  }

 private:
  [[nodiscard]] std::size_t pairs() const { return stored_.outputs / 2; }
  [[nodiscard]] std::size_t imag_weights() const { return stored_.offset + pairs() * stored_.inputs; }

  [[nodiscard]] const T* real_parameters(const T* parameters) const {
    return is_complex_ ? expanded_.data() : parameters + stored_.offset;
  }

  /// A + iB acts on (x, y) as the rows (A, -B) and (B, A).
  void expand(const T* parameters) {
    const std::size_t units = stored_.inputs;
    expanded_.resize(real_form_.end());
    T* to = expanded_.data();
    for (std::size_t pair = 0; pair < pairs(); ++pair) {
      const T* real = parameters + stored_.offset + pair * units;
      const T* imag = parameters + imag_weights() + pair * units;
      to = std::copy_n(real, units, to);
      to = std::transform(imag, imag + units, to, std::negate<>());
      to = std::copy_n(imag, units, to);
      to = std::copy_n(real, units, to);
    }
    std::copy_n(parameters + stored_.biases(), stored_.outputs, to);
  }

  void add_complex_gradient(Rows<const T> latent, Rows<const T> by_output, std::size_t columns,
                            GradientSink<T> sink) {
    const std::size_t units = stored_.inputs;
    const Rows<const T> by_real{by_output.data, 2 * by_output.stride};
    const Rows<const T> by_imag{by_output[1], 2 * by_output.stride};
    negated_.reshape(pairs(), padded(columns));
    for (std::size_t pair = 0; pair < pairs(); ++pair) {
      std::transform(by_real[pair], by_real[pair] + columns, negated_[pair], std::negate<>());
    }
    const auto add_outer = [&](Rows<const T> by, Rows<const T> part, std::size_t offset) {
      accumulate(OuterProduct<T>{by, pairs(), part, units, columns, sink.from(offset)});
    };
    add_outer(by_real, latent, stored_.offset);
    add_outer(by_imag, latent.from_row(units), stored_.offset);
    add_outer(by_imag, latent, imag_weights());
    add_outer(negated_.view(), latent.from_row(units), imag_weights());
    accumulate(OuterProduct<T>{by_output, stored_.outputs, {}, 1, columns, sink.from(stored_.biases())});
  }

  Layer stored_;
  Layer real_form_;
  bool is_complex_;
  std::vector<T> expanded_;
  Buffer<T> negated_;
};

}  // namespace pathsum
