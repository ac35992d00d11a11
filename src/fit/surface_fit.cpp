#include "fit/surface_fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pathsum {
namespace {

/// A trend that leaves less than this share of the energies' spread needs no network.
constexpr double exact_fit = 1e-8;
constexpr double residual_headroom = 1.5;

/// Quantum results depend on the low energies, and a repulsive wall must not drown them. The mean is 1.
Vector weights_for(const Vector& energies) {
  std::vector<double> sorted(energies.begin(), energies.end());
  const auto middle = sorted.begin() + std::ssize(sorted) / 2;
  std::ranges::nth_element(sorted, middle);
  const double least = energies.minCoeff();
  const double typical = (*middle > least ? *middle : energies.mean()) - least;
  const Vector weights = (1.0 + (energies.array() - least) / typical).square().inverse();
  return weights / weights.mean();
}

double weighted_rms(const Vector& values, const Vector& weights) {
  return std::sqrt(values.cwiseAbs2().dot(weights) / weights.sum());
}

Vector values_of(const Polynomial& polynomial, const Matrix& points) {
  Vector values(points.cols());
  const std::span<const double> table(points.data(), points.size());
  Buffer<double> x(points.rows(), column_block);
  Buffer<double> block(1, column_block);
  Buffer<double> monomials;
  for (std::size_t tile = 0; tile < tiles_for(points.cols()); ++tile) {
    to_columns(tile_of(table, x.rows(), tile), x);
    polynomial.expand(x.view(), monomials);
    polynomial.evaluate(monomials, block.data());
    to_table(block, tile_of(std::span<double>(values.data(), values.size()), 1, tile));
  }
  return values;
}

Examples examples_of(const WeightedPoints& points, Index first, Index count, double scale) {
  const auto narrowed = [](const double* from, Index size) { return std::vector<float>(from, from + size); };
  const Vector targets = points.values.segment(first, count) / scale;
  return {narrowed(points.x.col(first).data(), count * points.x.rows()), narrowed(targets.data(), count),
          narrowed(&points.weights[first], count)};
}

/// The trend plus the network, at one whitened point.
double fit_at(const Vector& point, const SurfaceParts& parts, const Regressor::Data& data,
              const TrainedNetwork& trained) {
  TileNetwork<double> network(data.architecture());
  to_columns<double>({point.data(), network.in.rows()}, network.in);
  network.forward(trained.parameters.data());
  const double learned = data.outputs.scale[0] * network.out[0][0];
  return data.outputs.shift[0] + values_of(parts.trend, point)[0] +
         std::clamp(learned, -parts.largest_residual, parts.largest_residual);
}

bool is_covered(const Vector& whitened, const Coverage& coverage) {
  Placement placement;
  placement.place(coverage,
                  coverage.hull.centre + coverage.hull.map.triangularView<Eigen::Lower>().solve(whitened));
  return placement.excess() == 0.0;
}

}  // namespace

TrainedNetwork fit_surface(const Samples& samples, const Split& split, TrainingPlan plan,
                           Regressor::Data& data, Executor& executor) {
  const Index dimensions = std::ssize(samples.input_names);
  const Index rows = std::ssize(split.all());
  const Index seen = std::ssize(split.seen());
  const Index training = std::ssize(split.training());
  Matrix x(dimensions, rows);
  Vector energies(rows);
  for (Index p = 0; p < rows; ++p) {
    const std::size_t row = split.all()[p];
    x.col(p) = Eigen::Map<const Vector>(&samples.inputs[row * dimensions], dimensions);
    energies[p] = samples.outputs[row];
  }
  const double least = energies.head(seen).minCoeff();
  SurfaceParts parts{.coverage = cover(x), .wall_height = energies.maxCoeff() - energies.minCoeff()};
  if (energies.head(seen).maxCoeff() - least < 1e-100) {
    throw InputError(
        fmt::format("The column '{}' is constant, so it is no surface.", samples.output_names[0]));
  }
  x = parts.coverage.whitened(x);

  WeightedPoints points{x.leftCols(seen), energies.head(seen).array() - least,
                        weights_for(energies.head(seen))};
  const double spread = weighted_rms(points.values, points.weights);
  parts.trend = fit_polynomial(points, data.options.trend_degree, executor);
  data.options.trend_degree = static_cast<int>(parts.trend.degree());
  points.values -= values_of(parts.trend, points.x);

  const double scale = std::max(weighted_rms(points.values, points.weights), exact_fit * spread);
  if (scale == exact_fit * spread) plan.steps = 0;
  data.outputs = {{least}, {scale}};
  TrainedNetwork trained = train_network(plan, examples_of(points, 0, training, scale),
                                         examples_of(points, training, seen - training, scale), executor);
  if (trained.has_learned) parts.largest_residual = residual_headroom * points.values.cwiseAbs().maxCoeff();

  const Vector lowest = lowest_place(x, energies);
  const double lowest_fit = is_covered(lowest, parts.coverage) ? fit_at(lowest, parts, data, trained) : least;
  parts.floor = floor_under(x, energies, lowest_fit, scale * std::sqrt(trained.validation_loss));
  data.surface = std::move(parts);
  return trained;
}

}  // namespace pathsum
