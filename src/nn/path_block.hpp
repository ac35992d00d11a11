#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "nn/elementwise.hpp"
#include "nn/mlp.hpp"
#include "nn/path_kernels.hpp"

namespace pathsum {

template <class T>
Planes<T> planes_in(Buffer<T>& buffer, std::size_t rows) {
  return {buffer.view(), buffer.view().from_row(rows), buffer.view().from_row(2 * rows)};
}

/// What a backward pass needs for one block at a time, shared so that it stays in the cache.
template <class T>
struct BlockScratch {
  Buffer<T> by_products;
  Buffer<T> by_turned;
  Buffer<T> by_paths;  ///< By the actions, and then by the logits.
  Buffer<T> by_action_input;
  Buffer<T> by_summed_weights;
};

/// z -> ModReLU(sum_k g_k exp(i alpha_k(z)) (W_k z + b_k)).
/// The scalar weights commute with W_k, so the sum is one product of [W_1 b_1 ... W_K b_K] with the
/// weighted copies of (z, 1). Parameters: the action network, that matrix's real and imaginary parts
/// (input by input), ModReLU's thresholds, and the gates' logits unless they are fixed.
template <class T>
class PathBlock {
 public:
  /// The first block's latent is real, so its action network skips the imaginary parts.
  PathBlock(const Architecture& shape, bool is_first, std::size_t offset)
      : shape_(shape),
        inputs_(is_first ? shape.inputs : shape.width),
        action_inputs_(is_first ? inputs_ : 2 * inputs_),
        action_({.inputs = action_inputs_, .outputs = shape.paths, .width = shape.action_width, .depth = 2},
                Activation::tanh, offset) {}

  [[nodiscard]] std::size_t end() const { return logits() + (shape_.fixed_gates ? 0 : shape_.paths); }
  /// The real parts of all units, and then the imaginary parts.
  [[nodiscard]] Rows<const T> output() const { return output_.view(); }

  void list_matrices(std::vector<WeightMatrix>& matrices) const {
    for (const WeightMatrix& matrix : action_.weight_matrices()) matrices.push_back(matrix);
    matrices.push_back({real_weights(), turned_rows(), shape_.width});
    matrices.push_back({imag_weights(), turned_rows(), shape_.width});
  }

  void initialise(std::span<T> parameters, const RandomKey& key) const {
    action_.initialise(parameters, key, T{0.5});
    const std::vector<float> noise = normals(key.branch(real_weights()), 2 * weight_count());
    // Paths add with random phases and gates of 1 / K, so a gain of 1 would keep the latent's size.
    // A smaller start generalises better.
    const double scale =
        0.7 * std::sqrt(static_cast<double>(shape_.paths) / static_cast<double>(2 * (inputs_ + 1)));
    for (std::size_t p = 0; p < noise.size(); ++p) {
      parameters[real_weights() + p] = static_cast<T>(scale * noise[p]);
    }
    std::ranges::fill(parameters.subspan(thresholds(), end() - thresholds()), T{0});
  }

  void forward(const T* parameters, Rows<const T> latent, std::size_t columns) {
    latent_ = latent;
    columns_ = columns;
    actions_.reshape(shape_.paths, padded(columns));
    turned_.reshape(3 * turned_rows(), padded(columns));
    products_.reshape(3 * shape_.width, padded(columns));
    output_.reshape(2 * shape_.width, padded(columns));

    action_.forward(parameters, latent, actions_.view(), columns);
    set_gates(parameters);
    const PathFan<T> paths = fan();
    fan_out(paths);

    const T* real = parameters + real_weights();
    const T* imag = parameters + imag_weights();
    sum_weights(real, imag);
    const Planes<T> products = planes_in(products_, shape_.width);
    multiply(DenseProduct<T>{matrix(summed_weights_.data()), paths.turned.sum, products.sum, columns});
    multiply(DenseProduct<T>{matrix(real), paths.turned.real, products.real, columns});
    multiply(DenseProduct<T>{matrix(imag), paths.turned.imag, products.imag, columns});
    rectify(mod_relu(parameters, output_.view(), {}));
  }

  /// Replaces the derivatives by the block's output with those by its input. The sink may be null.
  void backward(const T* parameters, Rows<T> by_latent, GradientSink<T> sink, BlockScratch<T>& scratch) {
    scratch.by_products.reshape(3 * shape_.width, padded(columns_));
    scratch.by_turned.reshape(3 * shape_.paths * (widest() + 1), padded(columns_));
    scratch.by_paths.reshape(2 * shape_.paths, padded(columns_));
    scratch.by_action_input.reshape(2 * widest(), padded(columns_));
    const Planes<T> by_products = planes_in(scratch.by_products, shape_.width);
    const PathFanDerivatives<T> by{planes_in(scratch.by_turned, turned_rows()), by_latent,
                                   scratch.by_paths.view(), scratch.by_paths.view().from_row(shape_.paths)};

    rectify(mod_relu(parameters, by_latent, by_products));
    if (sink.data) {
      accumulate(OuterProduct<T>{by_latent, shape_.width, {}, 1, columns_, sink.from(thresholds())});
      add_weight_gradient(by_products, sink, scratch.by_summed_weights);
    }
    const auto propagate = [&](const T* weights, Rows<const T> from, Rows<T> to) {
      multiply(DenseProduct<T>{matrix(weights).transposed(), from, to, columns_});
    };
    propagate(summed_weights_.data(), by_products.sum, by.turned.sum);
    propagate(parameters + real_weights(), by_products.real, by.turned.real);
    propagate(parameters + imag_weights(), by_products.imag, by.turned.imag);

    fan_out(fan(by));
    if (sink.data && !shape_.fixed_gates) {
      accumulate(OuterProduct<T>{by.logits, shape_.paths, {}, 1, columns_, sink.from(logits())});
    }
    action_.differentiate(parameters, by.actions, sink, scratch.by_action_input.view());
    for (std::size_t i = 0; i < action_inputs_; ++i) {
      add_each(ArraySum<T>{by_latent[i], scratch.by_action_input[i], by_latent[i], columns_});
    }
  }

 private:
  [[nodiscard]] std::size_t widest() const { return std::max(shape_.inputs, shape_.width); }
  [[nodiscard]] std::size_t turned_rows() const { return shape_.paths * (inputs_ + 1); }
  [[nodiscard]] std::size_t weight_count() const { return turned_rows() * shape_.width; }
  [[nodiscard]] std::size_t real_weights() const { return action_.end(); }
  [[nodiscard]] std::size_t imag_weights() const { return real_weights() + weight_count(); }
  [[nodiscard]] std::size_t thresholds() const { return imag_weights() + weight_count(); }
  [[nodiscard]] std::size_t logits() const { return thresholds() + shape_.width; }

  [[nodiscard]] Weights<T> matrix(const T* data) const {
    return Weights<T>{data, turned_rows(), shape_.width}.transposed();
  }

  PathFan<T> fan(const PathFanDerivatives<T>& derivatives = {}) {
    return {.latent = latent_,
            .units = inputs_,
            .paths = shape_.paths,
            .columns = columns_,
            .actions = actions_.view(),
            .phase_scale = static_cast<T>(shape_.phase_scale),
            .gates = mirror(gates_),
            .turned = planes_in(turned_, turned_rows()),
            .derivatives = derivatives};
  }

  ModRelu<T> mod_relu(const T* parameters, Rows<T> latent, const Planes<T>& by_products) {
    return {.products = planes_in(products_, shape_.width),
            .units = shape_.width,
            .columns = columns_,
            .thresholds = mirror(parameters + thresholds(), shape_.width),
            .rounding = static_cast<T>(shape_.rounding),
            .latent = latent,
            .by_products = by_products};
  }

  void sum_weights(const T* real, const T* imag) {
    const Stream::Scope host(nullptr);
    summed_weights_.resize(weight_count());
    add_each(ArraySum<T>{real, imag, summed_weights_.data(), weight_count()});
  }

  void set_gates(const T* parameters) {
    gates_.assign(shape_.paths, T{0});
    if (!shape_.fixed_gates) std::copy_n(parameters + logits(), shape_.paths, gates_.begin());
    const T largest = std::ranges::max(gates_);
    for (T& gate : gates_) gate = std::exp(gate - largest);
    const T total = std::accumulate(gates_.begin(), gates_.end(), T{0});
    for (T& gate : gates_) gate /= total;
  }

  void add_weight_gradient(const Planes<T>& by_products, GradientSink<T> sink, Buffer<T>& by_summed) {
    const Planes<T> turned = planes_in(turned_, turned_rows());
    const auto add_outer = [&](Rows<const T> in, Rows<const T> by_out, GradientSink<T> to) {
      accumulate(OuterProduct<T>{in, turned_rows(), by_out, shape_.width, columns_, to});
    };
    add_outer(turned.real, by_products.real, sink.from(real_weights()));
    add_outer(turned.imag, by_products.imag, sink.from(imag_weights()));
    // The third product belongs to both parts. Copying it pays for a gradient, but not for a Jacobian.
    if (sink.lanes == 1) {
      by_summed.reshape(shape_.paths * (widest() + 1), shape_.width);
      std::fill_n(by_summed.data(), weight_count(), T{0});
      add_outer(turned.sum, by_products.sum, {by_summed.data(), 1});
    }
    for (const GradientSink<T> part : {sink.from(real_weights()), sink.from(imag_weights())}) {
      if (sink.lanes == 1) {
        add_each(ArraySum<T>{part.data, by_summed.data(), part.data, weight_count()});
      } else {
        add_outer(turned.sum, by_products.sum, part);
      }
    }
  }

  Architecture shape_;
  std::size_t inputs_;
  std::size_t action_inputs_;
  Mlp<T> action_;

  Rows<const T> latent_;
  std::size_t columns_ = 0;
  std::vector<T> gates_;
  std::vector<T> summed_weights_;
  Buffer<T> actions_;
  Buffer<T> turned_;
  Buffer<T> products_;
  Buffer<T> output_;
};

}  // namespace pathsum
