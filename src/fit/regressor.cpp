#include <algorithm>

#include "fit/regressor_data.hpp"
#include "fit/samples.hpp"
#include "fit/surface_tile.hpp"

namespace pathsum {
namespace {

/// A surface must have no kinks, which lower the order of every method.
constexpr double surface_rounding = 1.0;
constexpr std::size_t tiles_per_round = 1024;

class TableTile {
 public:
  explicit TableTile(const Regressor::Data& data) : data_(data), network_(data.architecture()) {}

  void predict(std::span<const double> inputs, std::span<double> outputs) {
    to_columns(inputs, network_.in);
    for (std::size_t i = 0; i < network_.in.rows(); ++i) {
      for (double& x : std::span(network_.in[i], column_block))
        x = (x - data_.inputs.shift[i]) / data_.inputs.scale[i];
    }
    network_.forward(data_.parameters.data());
    for (std::size_t o = 0; o < network_.out.rows(); ++o) {
      for (double& y : std::span(network_.out[o], column_block))
        y = data_.outputs.shift[o] + data_.outputs.scale[o] * y;
    }
    to_table(network_.out, outputs);
  }

 private:
  const Regressor::Data& data_;
  TileNetwork<double> network_;
};

class EnergyTile {
 public:
  EnergyTile(const Regressor::Data& data, const SurfaceParts& parts)
      : surface_(data, parts), x_(data.input_names.size(), column_block), energies_(1, column_block) {}

  void predict(std::span<const double> inputs, std::span<double> outputs) {
    to_columns(inputs, x_);
    surface_.place(x_.view());
    surface_.energy(energies_.data(), {});
    to_table(energies_, outputs);
  }

 private:
  SurfaceTile surface_;
  Buffer<double> x_;
  Buffer<double> energies_;
};

template <class Tile, class... Extras>
std::vector<double> predict_with(const Regressor::Data& data, std::span<const double> inputs,
                                 Executor& executor, const Extras&... extras) {
  const std::size_t rows = inputs.size() / data.input_names.size();
  const std::size_t tiles = tiles_for(rows);
  std::vector<double> outputs(rows * data.output_names.size());
  std::vector<std::optional<Tile>> workers(executor.workers());
  for (std::size_t first = 0; first < tiles; first += tiles_per_round) {
    if (first > 0) executor.report("predicting", static_cast<double>(first) / static_cast<double>(tiles));
    executor.for_each(std::min(tiles_per_round, tiles - first), [&](std::size_t offset, std::size_t worker) {
      std::optional<Tile>& slot = workers[worker];
      Tile& tile = slot ? *slot : slot.emplace(data, extras...);
      tile.predict(tile_of(inputs, data.input_names.size(), first + offset),
                   tile_of(std::span(outputs), data.output_names.size(), first + offset));
    });
  }
  return outputs;
}

}  // namespace

Architecture Regressor::Data::architecture() const {
  return {.family = options.network == NetworkKind::mlp ? Family::mlp : Family::feynmann,
          .inputs = input_names.size(),
          .outputs = output_names.size(),
          .width = static_cast<std::size_t>(options.width.value_or(0)),
          .depth = static_cast<std::size_t>(options.depth.value_or(0)),
          .paths = static_cast<std::size_t>(options.num_paths),
          .action_width = static_cast<std::size_t>(options.action_width),
          .phase_scale = options.phase_scale,
          .fixed_gates = options.fixed_gates,
          .complex_readout = options.is_complex,
          .rounding = options.is_surface ? surface_rounding : 0.0};
}

std::vector<double> predict_rows(const Regressor::Data& data, std::span<const double> inputs,
                                 Executor& executor) {
  if (data.surface) return predict_with<EnergyTile>(data, inputs, executor, *data.surface);
  return predict_with<TableTile>(data, inputs, executor);
}

const std::vector<std::string>& Regressor::input_names() const { return data_->input_names; }
const std::vector<std::string>& Regressor::output_names() const { return data_->output_names; }
const FitOptions& Regressor::options() const { return data_->options; }
std::size_t Regressor::parameter_count() const { return data_->parameters.size(); }
const Result& Regressor::training() const { return data_->training; }

std::vector<double> Regressor::predict(std::span<const double> inputs, const Options& options) const {
  require_finite_rows(inputs, input_names());
  Executor executor(options);
  return predict_rows(*data_, inputs, executor);
}

}  // namespace pathsum
