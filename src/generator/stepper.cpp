#include "generator/stepper.hpp"

#include "generator/draw_kernels.hpp"

namespace pathsum {

Stepper::Stepper(const Guide& guide, const Lattice& lattice, const Proposal& proposal, std::size_t width)
    : guide_(guide),
      lattice_(lattice),
      proposal_(proposal),
      dimensions_(guide.spread.size()),
      width_(width),
      network_(proposal.shape.has_network ? make_network<float>(proposal.shape.network) : nullptr),
      lookahead_(make_network<float>(proposal.lookahead)),
      scales_(dimensions_),
      coefficients_(draw::term_count, dimensions_),
      features_(draw::feature_count + proposal.shape.latent, dimensions_ * width),
      outputs_(network_ ? proposal.shape.outputs_per_coordinate() : 0, dimensions_ * width),
      step_scratch_(dimensions_ + 1, width) {
  for (Buffer<float>* rows : {&here_, &predicted_, &gradient_, &end_, &field_of_end_, &scratch_})
    rows->reshape(dimensions_, width);
  const double typical = guide.quickness.array().log().mean();
  for (Index i = 0; i < guide.spread.size(); ++i) {
    const double frequency = guide.quickness[i];
    const double within =
        std::min(guide.spread[i], std::sqrt(oscillator::thermal_variance(frequency, lattice.boundary.beta)));
    scales_[i] = {
        .end_position = static_cast<float>(lattice.local_mean_path(i, lattice.column(lattice.slices))),
        .per_position = static_cast<float>(1.0 / guide.spread[i]),
        .per_force = static_cast<float>(1.0 / (square(frequency) * within)),
        .context = static_cast<float>(std::log(frequency) - typical),
        .gain = static_cast<float>(std::sqrt(std::min(frequency * lattice.step(), 1.5)))};
  }
}

void Stepper::set_scales(Index next) {
  const auto steps_left = static_cast<float>(lattice_.slices - next);
  const auto step = static_cast<float>(lattice_.step());
  const float last_steps = 1.0F / steps_left;
  for (Index i = 0; i < std::ssize(scales_); ++i) {
    draw::Scales& scales = scales_[i];
    const float turn = static_cast<float>(guide_.quickness[i]) * step;
    const float left = turn * steps_left;
    const float decay = 1.0F / (1.0F + left / 3.0F);
    scales.mean_position = static_cast<float>(lattice_.local_mean_path(i, lattice_.column(next)));
    scales.per_advance = scales.per_position / (0.5F * turn + last_steps);
    scales.last_steps = last_steps;
    scales.nearness = 2.0F * decay * decay * decay;
    scales.long_nearness = 2.0F / (1.0F + left / 4.0F);

    if (lattice_.boundary.is_pinned() && guide_.route.size() > 0) {
      scales.context = 2.0F - 4.0F * steps_left / static_cast<float>(lattice_.slices);
    }
  }
}

void Stepper::begin_path(const RandomKey& key) {
  if (network_) network_->begin_sequence();
  fill_normal(key, features_[draw::feature_count], proposal_.shape.latent * features_.columns());
}

void Stepper::end_path(GradientSink<float> sink) {
  if (network_) network_->end_sequence(proposal_.parameters.data(), sink);
}

void Stepper::set_end(const Buffer<float>& end_modes) {
  lattice_.modes_to_local.apply(end_modes, end_);
  lattice_.local_to_field.apply(end_, field_of_end_);
}

draw::ShallowNetwork Stepper::shallow_network() {
  const Architecture& shape = proposal_.shape.network;
  if (!network_ || shape.family != Family::mlp || shape.depth != 1 || shape.outputs != draw::output_count ||
      proposal_.shape.components != 1)
    return {};
  const auto units = static_cast<Index>(shape.width);
  const Eigen::Map<const Eigen::Matrix<float, draw::feature_count, Eigen::Dynamic>> weights(
      proposal_.parameters.data(), draw::feature_count, units);
  shallow_biases_.resize(units, std::ssize(scales_));
  for (Index i = 0; i < shallow_biases_.cols(); ++i) {
    const draw::Scales& at = scales_[i];
    const Eigen::Vector4f shared(at.last_steps, at.nearness, at.long_nearness, at.context);
    for (Index unit = 0; unit < units; ++unit)
      shallow_biases_(unit, i) =
          proposal_.parameters[weights.size() + unit] + weights.col(unit).tail<4>().dot(shared);
  }
  return {mirror(proposal_.parameters.data(), proposal_.shared_terms_offset), shape.width,
          mirror(shallow_biases_), outputs_.view()};
}

void Stepper::look(const View& view) {
  set_scales(view.next);
  const bool is_rotated = guide_.reference.local_axes.size() > 0;
  lattice_.modes_to_local.apply(view.predicted_modes, predicted_);
  if (is_rotated) {
    lattice_.modes_to_local.apply(view.modes, here_);
    lattice_.offset_to_local.apply(view.excess_gradient, gradient_);
  }
  const draw::ShallowNetwork shallow = view.needs_all_features ? draw::ShallowNetwork{} : shallow_network();
  has_outputs_ = shallow.units > 0;
  draw::features({mirror(scales_), is_rotated ? here_.view() : view.offset.view(), predicted_.view(),
                  is_rotated ? gradient_.view() : view.excess_gradient.view(), end_.view(),
                  network_ || view.needs_all_features ? field_of_end_.view() : Rows<float>{},
                  features_.view(), shallow, dimensions_, width_});
}

void Stepper::skew(bool is_given, Buffer<float>& noise, float* log_ratio, GradientSink<float> sink) {
  const float* parameters = proposal_.parameters.data();
  const Eigen::Map<const Eigen::Matrix<float, draw::term_count, draw::time_functions>> shared(
      parameters + proposal_.shared_terms_offset);
  const Eigen::Map<const Eigen::Matrix<float, draw::own_terms, Eigen::Dynamic>> own(
      parameters + proposal_.own_terms.offset, draw::own_terms, coefficients_.cols());
  for (Index i = 0; i < own.cols(); ++i) {
    const draw::Scales& at = scales_[i];
    coefficients_.col(i) =
        shared.lazyProduct(Eigen::Vector4f(1.0F, at.last_steps, at.nearness, at.long_nearness));
    coefficients_.col(i).head<draw::own_terms>() += own.col(i);
  }
  const bool is_training = sink.data != nullptr;
  draw::skewed_step({.scales = mirror(scales_),
                     .coefficients = mirror(coefficients_),
                     .neighbours = mirror(lattice_.neighbours),
                     .neighbour_count = lattice_.neighbours.size() / dimensions_,
                     .reach = network_ ? 3.0F : 6.0F,
                     .features = features_.view(),
                     .outputs = outputs_.view(),
                     .noise = noise.view(),
                     .is_given = is_given,
                     .scratch = step_scratch_.view(),
                     .log_ratio = log_ratio,
                     .shared_sink = is_training ? sink.from(proposal_.shared_terms_offset) : sink,
                     .own_sink = is_training ? sink.from(proposal_.own_terms.offset) : sink,
                     .rows = dimensions_,
                     .columns = width_});
}

void Stepper::mix(const RandomKey* key, Buffer<float>& noise, float* log_ratio, bool is_training) {
  if (key != nullptr) fill_uniform(key->branch(0), scratch_.data(), scratch_.size());
  for (std::size_t i = 0; i < dimensions_; ++i) {
    draw::mixture_step({.outputs = outputs_.view().from_column(i * width_),
                        .components = proposal_.shape.components,
                        .mean_gain = scales_[i].gain,
                        .width_gain = scales_[i].gain * scales_[i].gain,
                        .uniform = key != nullptr ? scratch_[i] : nullptr,
                        .noise = noise[i],
                        .log_ratio = log_ratio,
                        .wants_derivatives = is_training,
                        .columns = width_});
  }
}

void Stepper::reshape(const RandomKey* key, Buffer<float>& noise, float* log_ratio,
                      GradientSink<float> sink) {
  const float* parameters = proposal_.parameters.data();
  const bool is_training = sink.data != nullptr;
  const Rows<float> outputs{outputs_.data(), batch()};
  if (network_ && !has_outputs_) network_->forward(parameters, {features_.data(), batch()}, outputs, batch());
  if (proposal_.shape.components == 1) {
    skew(key == nullptr, noise, log_ratio, sink);
  } else {
    mix(key, noise, log_ratio, is_training);
  }
  if (network_ && is_training) network_->backward(parameters, outputs, sink);
}

Eigen::ArrayXd Stepper::predict() {
  lookahead_->forward(proposal_.parameters.data() + proposal_.lookahead_offset, features_.view(),
                      {scratch_.data(), scratch_.size()}, scratch_.size());
  const std::vector<float> ones(dimensions_, 1.0F);
  Buffer<float> sums(1, width_);
  multiply(DenseProduct<float>{{ones.data(), 1, dimensions_}, scratch_.view(), sums.view(), width_});
  return Eigen::Map<const Eigen::ArrayXf>(sums.on_host().data(), static_cast<Index>(width_)).cast<double>();
}

void Stepper::add_prediction_derivatives(float sign, GradientSink<float> sink) {
  scratch_.fill(sign);
  lookahead_->backward(proposal_.parameters.data() + proposal_.lookahead_offset,
                       {scratch_.data(), scratch_.size()}, sink.from(proposal_.lookahead_offset));
}

}  // namespace pathsum
