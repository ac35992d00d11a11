#include "pathsum/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fit/surface_fit.hpp"
#include "nn/limits.hpp"

namespace pathsum {
namespace {

/// A random sample of this many training rows gives train_rmse.
constexpr std::size_t max_scored_rows = 100'000;

void check_options(const FitOptions& options, const Samples& samples) {
  if (options.network != NetworkKind::feynmann && options.network != NetworkKind::mlp) {
    throw InputError(
        fmt::format("A fit uses the network feynmann or mlp, not {}.", name_of(options.network)));
  }
  if (options.steps && *options.steps < 1) {
    throw InputError(fmt::format("The number of steps is {}, but must be at least 1.", *options.steps));
  }
  const int degree = options.trend_degree.value_or(0);
  if (degree < 0 || degree > static_cast<int>(max_polynomial_degree)) {
    throw InputError(
        fmt::format("The trend's degree is {}, but must be from 0 to {}.", degree, max_polynomial_degree));
  }
  if (!options.is_surface) {
    if (degree > 0) throw InputError("Only a surface has a trend; add --surface.");
    return;
  }
  if (options.is_complex || samples.output_names.size() != 1) {
    throw InputError("A surface has one real output, the energy.");
  }
  if (samples.input_names.size() > max_surface_dimensions) {
    throw InputError(fmt::format("A surface has at most {} coordinates, and this one has {}.",
                                 max_surface_dimensions, samples.input_names.size()));
  }
}

FitOptions with_defaults(FitOptions options) {
  if (options.network == NetworkKind::automatic) options.network = NetworkKind::feynmann;
  options.width = options.width.value_or(options.network == NetworkKind::mlp ? 64 : 32);
  options.depth = options.depth.value_or(3);
  return options;
}

/// The two parts of a complex number share a scale, which keeps a complex-linear readout complex-linear.
void share_scales_in_pairs(Scaling& scaling) {
  for (std::size_t c = 0; c < scaling.scale.size(); c += 2) {
    const double shared = std::sqrt(0.5 * (square(scaling.scale[c]) + square(scaling.scale[c + 1])));
    scaling.scale[c] = shared;
    scaling.scale[c + 1] = shared;
  }
}

std::vector<float> scaled_rows(std::span<const double> table, const Scaling& scaling, RowList rows) {
  const std::size_t columns = scaling.scale.size();
  std::vector<float> scaled;
  scaled.reserve(rows.size() * columns);
  for (const std::uint32_t row : rows) {
    for (std::size_t c = 0; c < columns; ++c) {
      const double offset = table[row * columns + c] - scaling.shift[c];
      scaled.push_back(scaling.scale[c] > 0.0 ? static_cast<float>(offset / scaling.scale[c]) : 0.0F);
    }
  }
  return scaled;
}

TrainedNetwork fit_table(const Samples& samples, const Split& split, const TrainingPlan& plan,
                         Regressor::Data& data, Executor& executor) {
  data.inputs = standardise(samples.inputs, plan.shape.inputs, split.seen());
  data.outputs = standardise(samples.outputs, plan.shape.outputs, split.seen());
  std::ranges::replace(data.inputs.scale, 0.0, 1.0);
  if (data.options.is_complex) share_scales_in_pairs(data.outputs);
  const auto examples = [&](RowList rows) {
    return Examples{scaled_rows(samples.inputs, data.inputs, rows),
                    scaled_rows(samples.outputs, data.outputs, rows), std::vector<float>(rows.size(), 1.0F)};
  };
  return train_network(plan, examples(split.training()), examples(split.validation()), executor);
}

/// The inputs of some rows, and their outputs less the fit's, with one column for each.
std::pair<Matrix, Matrix> misses_on(const Regressor::Data& data, const Samples& samples, RowList rows,
                                    Executor& executor) {
  const auto columns_of = [&](const std::vector<double>& table,
                              const std::vector<std::string>& names) -> Matrix {
    return Eigen::Map<const Matrix>(table.data(), std::ssize(names), std::ssize(table) / std::ssize(names))(
        Eigen::indexing::all, std::vector(rows.begin(), rows.end()));
  };
  Matrix inputs = columns_of(samples.inputs, samples.input_names);
  Matrix misses = columns_of(samples.outputs, samples.output_names);
  const std::vector<double> predicted = predict_rows(data, std::span(inputs.data(), inputs.size()), executor);
  misses.reshaped() -= Eigen::Map<const Vector>(predicted.data(), misses.size());
  return {std::move(inputs), std::move(misses)};
}

double rmse(const Regressor::Data& data, const Samples& samples, RowList rows, Executor& executor) {
  return std::sqrt(misses_on(data, samples, rows.first(std::min(rows.size(), max_scored_rows)), executor)
                       .second.cwiseAbs2()
                       .mean());
}

void warn(Result& result, std::string sentence) {
  result.status = Status::unreliable;
  result.warnings.push_back(std::move(sentence));
}

/// Compares the test error with that of predicting each column's mean.
void judge(Result& result, double test_rmse, const Samples& samples, const Split& split) {
  const Scaling columns = standardise(samples.outputs, samples.output_names.size(), split.all());
  double variance = 0.0;
  for (const double scale : columns.scale)
    variance += square(scale) / static_cast<double>(columns.scale.size());
  if (square(test_rmse) <= 0.9 * variance) return;
  warn(result,
       fmt::format("The test error of {:.3g} is hardly below the spread of the outputs, {:.3g}; give more "
                   "rows, or inputs that determine the outputs.",
                   test_rmse, std::sqrt(variance)));
}

}  // namespace

Regressor fit(const Samples& samples, const FitOptions& fit_options, const Options& options) {
  const Stopwatch clock;
  const std::size_t rows = check_samples(samples);
  auto data = std::make_shared<Regressor::Data>(
      Regressor::Data{samples.input_names, samples.output_names, with_defaults(fit_options)});
  check_options(data->options, samples);
  const Architecture shape = data->architecture();
  if (const auto flaw = flaw_of(shape)) throw InputError(*flaw);
  const int steps = fit_options.steps.value_or(static_cast<int>(default_steps(shape.family, rows)));
  data->options.steps = steps;

  Executor executor(options);
  const RandomKey key{.seed = options.seed};
  const Split split(samples, key.branch(0));
  const TrainingPlan plan{shape, static_cast<std::size_t>(steps), key.branch(1)};
  TrainedNetwork trained = fit_options.is_surface ? fit_surface(samples, split, plan, *data, executor)
                                                  : fit_table(samples, split, plan, *data, executor);
  data->parameters = std::move(trained.parameters);
  if (data->surface) {
    const auto [points, misses] = misses_on(
        *data, samples, split.test().first(std::min(split.test().size(), TestRows::most)), executor);
    data->surface->test_rows = {points, misses.transpose()};
  }

  Result& result = data->training;
  if (const auto& reason = executor.stop_reason()) warn(result, *reason);
  const double test_rmse = rmse(*data, samples, split.test(), executor);
  result.train_rmse = rmse(*data, samples, split.training(), executor);
  result.test_rmse = test_rmse;
  result.loss_history = std::move(trained.loss_history);
  if (result.status == Status::ok) judge(result, test_rmse, samples, split);
  result.seconds = clock.seconds();
  return Regressor(std::move(data));
}

}  // namespace pathsum
