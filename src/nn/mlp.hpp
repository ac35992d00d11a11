#pragma once

#include <array>
#include <vector>

#include "nn/activations.hpp"
#include "nn/layer.hpp"
#include "nn/network.hpp"

namespace pathsum {

template <class T>
class Mlp final : public Feedforward<T> {
 public:
  /// `offset` is where the parameters start, for an MLP inside a larger network.
  explicit Mlp(const Architecture& shape, Activation activation = Activation::ramp, std::size_t offset = 0)
      : activation_(activation), hidden_(shape.depth) {
    for (std::size_t l = 0; l <= shape.depth; ++l) {
      layers_.push_back({l == 0 ? offset : layers_.back().end(), l == 0 ? shape.inputs : shape.width,
                         l == shape.depth ? shape.outputs : shape.width});
    }
  }

  [[nodiscard]] std::size_t parameter_count() const override { return end() - layers_.front().offset; }
  [[nodiscard]] std::size_t end() const { return layers_.back().end(); }

  [[nodiscard]] std::vector<WeightMatrix> weight_matrices() const override {
    std::vector<WeightMatrix> matrices;
    matrices.reserve(layers_.size());
    for (const Layer& layer : layers_) matrices.push_back({layer.offset, layer.outputs, layer.inputs});
    return matrices;
  }

  void initialise(std::span<T> parameters, const RandomKey& key, T output_gain) const override {
    const bool is_ramp = activation_ == Activation::ramp;
    for (std::size_t l = 0; l < hidden_.size(); ++l) {
      layers_[l].initialise(parameters, key, is_ramp ? 1.5 : 0.8, is_ramp ? 0.7 : 0.3);
    }
    layers_.back().initialise(parameters, key, output_gain, 0.0);
  }

  void forward(const T* parameters, Rows<const T> in, Rows<T> out, std::size_t columns) override {
    in_ = in;
    columns_ = columns;
    for (std::size_t l = 0; l < hidden_.size(); ++l) {
      hidden_[l].reshape(layers_[l].outputs, padded(columns));
      layers_[l].template forward<T>(parameters, input_of(l), hidden_[l].view(), columns);
      activate(ActivationPass<T>{activation_, hidden_[l].view(), layers_[l].outputs, columns});
    }
    layers_.back().template forward<T>(parameters, input_of(hidden_.size()), out, columns);
  }

  void differentiate(const T* parameters, Rows<const T> by_output, GradientSink<T> sink,
                     Rows<T> by_input) override {
    for (std::size_t l = hidden_.size(); l > 0; --l) {
      Buffer<T>& by_hidden = derivatives_[l % 2];
      by_hidden.reshape(layers_[l].inputs, padded(columns_));
      layers_[l].template add_gradient<T>(input_of(l), by_output, columns_, sink);
      layers_[l].template propagate_back<T>(parameters, by_output, by_hidden.view(), columns_);
      activate(ActivationPass<T>{activation_, hidden_[l - 1].view(), layers_[l].inputs, columns_,
                                 by_hidden.view()});
      by_output = by_hidden.view();
    }
    layers_[0].template add_gradient<T>(in_, by_output, columns_, sink);
    if (by_input) layers_[0].template propagate_back<T>(parameters, by_output, by_input, columns_);
  }

 private:
  [[nodiscard]] Rows<const T> input_of(std::size_t layer) const {
    return layer == 0 ? in_ : hidden_[layer - 1].view();
  }

  Activation activation_;
  std::vector<Layer> layers_;
  std::vector<Buffer<T>> hidden_;
  std::array<Buffer<T>, 2> derivatives_;
  Rows<const T> in_;
  std::size_t columns_ = 0;
};

}  // namespace pathsum
