#include "expansion/path_network.hpp"

#include <algorithm>
#include <numeric>

namespace pathsum::expansion {
namespace {

constexpr std::array<float, PathNetwork::centres> first_centres{-5.0F, -3.0F, -1.0F, 0.0F, 1.0F, 3.0F, 5.0F};
/// The paper's epsilon.
constexpr float least_curvature = 1e-3F;
/// Complex weights may make a frequency imaginary, though not so far that its kernel diverges.
constexpr float least_complex_curvature = -0.02F;

}  // namespace

std::size_t PathNetwork::amplitude_at(std::size_t plane, std::size_t k) const {
  return centre_at(shape_.dimensions) + plane * shape_.free_neurons() + k;
}

std::size_t PathNetwork::row_at(std::size_t plane, std::size_t k) const {
  const std::size_t length = 1 + shape_.dimensions * centres + 2 * shape_.parameters;
  return amplitude_at(shape_.planes(), 0) + (plane * shape_.free_neurons() + k) * length;
}

PathNetwork::PathNetwork(const NetworkShape& shape, const PathBatch& paths, Draws& draws)
    : shape_(shape),
      parameters_(round_up(row_at(weight_planes(), 0), column_block)),
      gradient_(parameters_),
      mean_(parameters_),
      mean_square_(parameters_),
      weights_(2, shape.neurons * shape.inputs()),
      amplitudes_(2, shape.neurons),
      weight_gradient_(2, weights_.columns()),
      amplitude_gradient_(2, shape.neurons) {
  for (std::size_t i = 0; i < shape.dimensions; ++i)
    std::ranges::copy(first_centres, &parameters_[centre_at(i)]);
  Vector sizes(paths.columns);
  for (std::size_t n = 0; n < paths.columns; ++n)
    sizes[static_cast<Index>(n)] = std::hypot(paths.targets[0][n], paths.targets[1][n]);
  const std::vector<std::size_t> chosen = draws.in_proportion(sizes, shape.free_neurons());
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    const Rows<const float> path = paths.inputs.from_column(chosen[k]);
    float* const row = &parameters_[row_at(0, k)];
    const auto curvature = static_cast<float>(std::exp2(draws.uniform(-3.0, 1.0)));
    for (std::size_t i = 0; i < shape.dimensions; ++i) {
      // The two nearest centres share the weight, which puts the neuron's own centre on the path's mean.
      const float mean = std::clamp(*path[2 + 2 * i] / *path[1], first_centres.front(), first_centres.back());
      std::size_t right = 1;
      while (first_centres[right] < mean) ++right;
      for (const auto& [near, far] : {std::pair(right, right - 1), std::pair(right - 1, right)}) {
        const float c = first_centres[near];
        const float weight = curvature * (mean - first_centres[far]) / (c - first_centres[far]);
        row[1 + i * centres + near] = weight;
        row[0] -= weight * (*path[3 + 2 * i] - 2.0F * c * *path[2 + 2 * i] + c * c * *path[1]);
      }
    }
    for (std::size_t plane = 0; plane < shape.planes(); ++plane)
      parameters_[amplitude_at(plane, k)] =
          paths.targets[plane][chosen[k]] / static_cast<float>(shape.neurons);
  }
}

void PathNetwork::collapse() {
  const std::size_t d = shape_.dimensions;
  for (std::size_t plane = 0; plane < weight_planes(); ++plane) {
    for (std::size_t k = 0; k < shape_.free_neurons(); ++k) {
      const float* const row = &parameters_[row_at(plane, k)];
      float* const weights = weights_[plane] + k * shape_.inputs();
      weights[0] = -row[0];
      weights[1] = 0.0F;
      for (std::size_t i = 0; i < d; ++i) {
        std::array<float, 3> moments{};
        for (std::size_t n = 0; n < centres; ++n) {
          const float b = row[1 + i * centres + n];
          const float c = parameters_[centre_at(i) + n];
          moments = {moments[0] + b, moments[1] + b * c, moments[2] + b * c * c};
        }
        weights[1] -= moments[2];
        weights[2 + 2 * i] = 2.0F * moments[1];
        weights[3 + 2 * i] = -moments[0];
      }
      for (std::size_t p = 0; p < 2 * shape_.parameters; ++p)
        weights[2 + 2 * d + p] = -row[1 + d * centres + p];
    }
  }
  for (std::size_t plane = 0; plane < shape_.planes(); ++plane)
    std::copy_n(&parameters_[amplitude_at(plane, 0)], shape_.free_neurons(), amplitudes_[plane]);
}

/// Neuron k's image is the k-th from the end.
void PathNetwork::mirror() {
  const std::size_t inputs = shape_.inputs();
  for (std::size_t plane = 0; plane < shape_.planes(); ++plane) {
    for (std::size_t k = 0; k < shape_.free_neurons(); ++k) {
      const std::size_t image = shape_.neurons - 1 - k;
      amplitudes_[plane][image] = amplitudes_[plane][k];
      for (std::size_t n = 0; n < inputs; ++n)
        weights_[plane][image * inputs + n] = weights_[plane][k * inputs + n];
      for (std::size_t i = 0; i < shape_.dimensions; ++i)
        weights_[plane][image * inputs + 2 + 2 * i] *= image == k ? 0.0F : -1.0F;
    }
  }
}

void PathNetwork::fold_mirrors() {
  const std::size_t inputs = shape_.inputs();
  for (std::size_t plane = 0; plane < shape_.planes(); ++plane) {
    float* const gradient = weight_gradient_[plane];
    for (std::size_t k = 0; k < shape_.free_neurons(); ++k) {
      const std::size_t image = shape_.neurons - 1 - k;
      for (std::size_t i = 0; i < shape_.dimensions; ++i)
        gradient[image * inputs + 2 + 2 * i] *= image == k ? 0.0F : -1.0F;
      if (image == k) continue;
      amplitude_gradient_[plane][k] += amplitude_gradient_[plane][image];
      for (std::size_t n = 0; n < inputs; ++n) gradient[k * inputs + n] += gradient[image * inputs + n];
    }
  }
}

void PathNetwork::expand_gradient() {
  const std::size_t d = shape_.dimensions;
  std::fill(&gradient_[centre_at(0)], &gradient_[centre_at(d)], 0.0F);
  for (std::size_t plane = 0; plane < weight_planes(); ++plane) {
    for (std::size_t k = 0; k < shape_.free_neurons(); ++k) {
      const float* const row = &parameters_[row_at(plane, k)];
      const float* const collapsed = weight_gradient_[plane] + k * shape_.inputs();
      float* const gradient = &gradient_[row_at(plane, k)];
      gradient[0] = -collapsed[0];
      for (std::size_t i = 0; i < d; ++i) {
        const float of_time = collapsed[1];
        const float of_mean = collapsed[2 + 2 * i];
        const float of_square = collapsed[3 + 2 * i];
        for (std::size_t n = 0; n < centres; ++n) {
          const float c = parameters_[centre_at(i) + n];
          const float lever = of_mean - c * of_time;
          gradient[1 + i * centres + n] = c * (lever + of_mean) - of_square;
          gradient_[centre_at(i) + n] += 2.0F * row[1 + i * centres + n] * lever;
        }
      }
      for (std::size_t p = 0; p < 2 * shape_.parameters; ++p)
        gradient[1 + d * centres + p] = -collapsed[2 + 2 * d + p];
    }
  }
  for (std::size_t plane = 0; plane < shape_.planes(); ++plane)
    std::copy_n(amplitude_gradient_[plane], shape_.free_neurons(), &gradient_[amplitude_at(plane, 0)]);
}

double PathNetwork::run(const PathBatch& batch, bool wants_gradient) {
  collapse();
  if (shape_.is_even) mirror();
  hidden_.reshape(weight_planes() * shape_.neurons, batch.columns);
  signs_.reshape(2, batch.columns);
  outputs_.reshape(2, batch.columns);
  const double loss = run_network({
      .inputs = batch.inputs,
      .input_count = shape_.inputs(),
      .targets = {batch.targets[0], shape_.has_two_outputs ? batch.targets[1] : nullptr},
      .columns = batch.columns,
      .neurons = shape_.neurons,
      .weights = {weights_[0], shape_.oscillates ? weights_[1] : nullptr},
      .amplitudes = {amplitudes_[0], amplitudes_[1]},
      .bias = {parameters_[0], parameters_[1]},
      .hidden = {hidden_.view(), hidden_.view().from_row(shape_.neurons)},
      .signs = signs_.view(),
      .outputs = {outputs_[0], outputs_[1]},
      .weight_gradient = {weight_gradient_[0], weight_gradient_[1]},
      .amplitude_gradient = {amplitude_gradient_[0], amplitude_gradient_[1]},
      .bias_gradient = wants_gradient ? gradient_.data() : nullptr,
  });
  if (!wants_gradient) return loss;
  if (shape_.is_even) fold_mirrors();
  expand_gradient();
  return loss;
}

void PathNetwork::step(float rate) {
  constexpr float forgotten = 1e-9F;
  decayed_ = {std::max(decayed_[0] * AdamPass::mean_decay, forgotten),
              std::max(decayed_[1] * AdamPass::square_decay, forgotten)};
  step_adam({parameters_.data(), gradient_.data(), mean_.data(), mean_square_.data(), parameters_.size(),
             rate * std::sqrt(1.0F - decayed_[1]) / (1.0F - decayed_[0])});
  const float least = shape_.oscillates ? least_complex_curvature : least_curvature;
  for (std::size_t k = 0; k < shape_.free_neurons(); ++k) {
    for (std::size_t i = 0; i < shape_.dimensions; ++i) {
      const std::span<float, centres> weights(&parameters_[row_at(0, k) + 1 + i * centres], centres);
      const float lack = least - std::accumulate(weights.begin(), weights.end(), 0.0F);
      if (lack <= 0.0F) continue;
      for (float& weight : weights) weight += lack / centres;
    }
  }
}

}  // namespace pathsum::expansion
