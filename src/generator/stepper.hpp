#pragma once

#include <memory>
#include <vector>

#include "generator/lattice.hpp"
#include "generator/proposal.hpp"

namespace pathsum {

/// The learned part of a step, for one tile: it turns the harmonic bridge's normal noise into the
/// proposal's, along the local axes.
class Stepper {
 public:
  Stepper(const Guide& guide, const Lattice& lattice, const Proposal& proposal, std::size_t width);

  /// A tile's state on the way to slice `next`.
  struct View {
    Index next = 0;
    const Buffer<float>& modes;
    const Buffer<float>& offset;
    const Buffer<float>& predicted_modes;
    const Buffer<float>& excess_gradient;
    bool needs_all_features = false;  ///< To train, or to predict.
  };

  void begin_path(const RandomKey& key);
  void end_path(GradientSink<float> sink);
  void set_end(const Buffer<float>& end_modes);
  void look(const View& view);

  /// Reshapes `noise` in place, and adds ln(normal density / its density) to log_ratio. Without a key the
  /// noise is taken as the result. With a sink it adds the derivatives of ln density.
  void reshape(const RandomKey* key, Buffer<float>& noise, float* log_ratio, GradientSink<float> sink);

  /// The log weight that each path is expected to gain from the slice last looked at.
  Eigen::ArrayXd predict();
  /// Adds `sign` times the derivatives of that prediction.
  void add_prediction_derivatives(float sign, GradientSink<float> sink);

 private:
  void set_scales(Index next);
  [[nodiscard]] draw::ShallowNetwork shallow_network();
  void skew(bool is_given, Buffer<float>& noise, float* log_ratio, GradientSink<float> sink);
  void mix(const RandomKey* key, Buffer<float>& noise, float* log_ratio, bool is_training);
  [[nodiscard]] std::size_t batch() const {
    return proposal_.shape.is_shared ? dimensions_ * width_ : width_;
  }

  const Guide& guide_;
  const Lattice& lattice_;
  const Proposal& proposal_;
  std::size_t dimensions_;
  std::size_t width_;
  std::unique_ptr<Network<float>> network_;  ///< Null for the polynomial alone.
  std::unique_ptr<Network<float>> lookahead_;
  std::vector<draw::Scales> scales_;

  Eigen::Matrix<float, draw::term_count, Eigen::Dynamic>
      coefficients_;  ///< On the current slice, one column per coordinate.
  Eigen::MatrixXf shallow_biases_;
  bool has_outputs_ = false;  ///< Whether looking has already run the network.
  Buffer<float> here_;
  Buffer<float> predicted_;
  Buffer<float> gradient_;
  Buffer<float> end_;
  Buffer<float> field_of_end_;
  Buffer<float> features_;
  Buffer<float> outputs_;
  Buffer<float> scratch_;
  Buffer<float> step_scratch_;
};

}  // namespace pathsum
