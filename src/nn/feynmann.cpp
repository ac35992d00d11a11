#include "pathsum/feynmann.hpp"

#include <fmt/format.h>

#include "nn/limits.hpp"
#include "nn/tile.hpp"
#include "pathsum/problem.hpp"

namespace pathsum {
namespace {

Architecture architecture_of(const FeynmannShape& shape) {
  return {.family = Family::feynmann,
          .inputs = static_cast<std::size_t>(shape.inputs),
          .outputs = static_cast<std::size_t>(shape.outputs),
          .width = static_cast<std::size_t>(shape.width),
          .depth = static_cast<std::size_t>(shape.depth),
          .paths = static_cast<std::size_t>(shape.num_paths),
          .action_width = static_cast<std::size_t>(shape.action_width),
          .phase_scale = shape.phase_scale,
          .fixed_gates = shape.fixed_gates,
          .complex_readout = shape.complex_outputs};
}

std::size_t count_rows(std::size_t numbers, const Architecture& shape) {
  if (numbers % shape.inputs == 0) return numbers / shape.inputs;
  throw InputError(fmt::format("{} numbers are not whole rows of {} inputs.", numbers, shape.inputs));
}

}  // namespace

template <class T>
Feynmann<T>::Feynmann(const FeynmannShape& shape, std::uint64_t seed) : shape_(shape) {
  const Architecture architecture = architecture_of(shape);
  if (const auto flaw = flaw_of(architecture)) throw InputError(*flaw);
  const auto network = make_network<T>(architecture);
  parameters_.resize(network->parameter_count());
  network->initialise(parameters_, {.seed = seed}, T{1});
}

template <class T>
std::vector<T> Feynmann<T>::forward(std::span<const T> inputs) const {
  const Architecture architecture = architecture_of(shape_);
  const std::size_t rows = count_rows(inputs.size(), architecture);
  std::vector<T> outputs(rows * architecture.outputs);
  TileNetwork<T> network(architecture);
  for (std::size_t tile = 0; tile < tiles_for(rows); ++tile) {
    network.forward(parameters_.data(), inputs, outputs, tile);
  }
  return outputs;
}

template <class T>
typename Feynmann<T>::Gradient Feynmann<T>::backward(std::span<const T> inputs,
                                                     std::span<const T> by_outputs) const {
  const Architecture architecture = architecture_of(shape_);
  const std::size_t rows = count_rows(inputs.size(), architecture);
  if (by_outputs.size() != rows * architecture.outputs) {
    throw InputError(fmt::format("{} rows have {} outputs, but {} derivatives were given.", rows,
                                 rows * architecture.outputs, by_outputs.size()));
  }
  Gradient gradient{std::vector<T>(parameters_.size()), std::vector<T>(inputs.size())};
  TileNetwork<T> network(architecture);
  for (std::size_t tile = 0; tile < tiles_for(rows); ++tile) {
    to_columns(tile_of(inputs, architecture.inputs, tile), network.in);
    network.forward(parameters_.data());
    to_columns(tile_of(by_outputs, architecture.outputs, tile), network.out);
    network.backward(parameters_.data(), {gradient.by_parameters.data(), 1}, true);
    to_table(network.in, tile_of(std::span(gradient.by_inputs), architecture.inputs, tile));
  }
  return gradient;
}

template class Feynmann<float>;
template class Feynmann<double>;

}  // namespace pathsum
