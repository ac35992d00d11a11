#include "fit/surface_tile.hpp"

#include <algorithm>
#include <cmath>

namespace pathsum {
namespace {

/// Distances beyond the data, relative to their extent. A point counts as outside well before the wall
/// rises, or the wall would hide the paths that lean on it.
constexpr double outside_distance = 0.03;
constexpr double wall_distance = 0.4;

Point column_of(Rows<const double> rows, std::size_t column, Index dimensions) {
  Point point(dimensions);
  for (Index i = 0; i < dimensions; ++i) point[i] = rows[i][column];
  return point;
}

void set_column(Rows<double> rows, std::size_t column, const Point& point) {
  for (Index i = 0; i < point.size(); ++i) rows[i][column] = point[i];
}

/// Starts with the fourth power of the distance and ends as a parabola.
ValueAndSlope wall(double excess) {
  const double t = excess / square(wall_distance);
  const double share = t / (1.0 + t);
  return {t * share, share * (2.0 - share) / square(wall_distance)};
}

}  // namespace

SurfaceTile::SurfaceTile(const Regressor::Data& data, const SurfaceParts& parts)
    : data_(data),
      parts_(parts),
      dimensions_(std::ssize(data.input_names)),
      placements_(column_block),
      network_(data.architecture()),
      by_retracted_(dimensions_, column_block) {}

void SurfaceTile::place(Rows<const double> x) {
  for (std::size_t c = 0; c < column_block; ++c) {
    placements_[c].place(parts_.coverage, column_of(x, c, dimensions_));
    set_column(network_.in.view(), c, placements_[c].retracted());
  }
  parts_.trend.expand(network_.in.view(), monomials_);
  parts_.trend.evaluate(monomials_, trend_.data());
  if (has_network()) network_.forward(data_.parameters.data());
}

SurfaceTile::Terms SurfaceTile::terms_at(std::size_t column) const {
  const double limit = parts_.largest_residual;
  const double learned = has_network() ? data_.outputs.scale[0] * network_.out[0][column] : 0.0;
  const double followed = std::clamp(learned, -limit, limit);
  Terms terms{.overflow = learned - followed, .residual = {learned, 1.0}};
  if (terms.overflow != 0.0) {
    terms.residual = level_off(terms.overflow, limit);
    terms.residual.value += followed;
  }
  terms.floor = parts_.floor.height((placements_[column].retracted() - parts_.floor.centre).squaredNorm());
  terms.depth = terms.floor.value - (data_.outputs.shift[0] + trend_[column] + terms.residual.value);
  return terms;
}

void SurfaceTile::energy(double* value, Rows<double> gradient) {
  for (std::size_t c = 0; c < column_block; ++c) {
    const Terms terms = terms_at(c);
    ValueAndSlope fit{data_.outputs.shift[0] + trend_[c] + terms.residual.value, 1.0};
    if (terms.depth > 0.0) {
      const auto [sunk, slope] = level_off(terms.depth, parts_.floor.softness);
      fit = {terms.floor.value - sunk, slope};
    }
    const auto [rise, steepness] = wall(placements_[c].excess());
    if (value != nullptr) value[c] = fit.value + parts_.wall_height * rise;
    sensitivities_[c] = {.by_trend = fit.slope,
                         .by_residual = fit.slope * terms.residual.slope,
                         .by_floor = (1.0 - fit.slope) * terms.floor.slope,
                         .by_excess = parts_.wall_height * steepness};
  }
  if (gradient) write_gradient(gradient);
}

void SurfaceTile::outside_data(double* value, Rows<double> gradient) {
  for (std::size_t c = 0; c < column_block; ++c) {
    // A fit that needs catching has no data to lean on either, wherever it is.
    const Terms terms = terms_at(c);
    const double sunk = std::max(terms.depth, 0.0) / parts_.floor.softness;
    const double overflow_unit = has_network() ? 1.0 / parts_.largest_residual : 0.0;
    const double overflow = terms.overflow * overflow_unit;
    const double inside =
        std::exp(-placements_[c].excess() / square(outside_distance) - square(sunk) - square(overflow));
    const double by_depth = 2.0 * inside * sunk / parts_.floor.softness;
    if (value != nullptr) value[c] = 1.0 - inside;
    sensitivities_[c] = {
        .by_trend = -by_depth,
        .by_residual = 2.0 * inside * overflow * overflow_unit - by_depth * terms.residual.slope,
        .by_floor = by_depth * terms.floor.slope,
        .by_excess = inside / square(outside_distance)};
  }
  if (gradient) write_gradient(gradient);
}

void SurfaceTile::write_gradient(Rows<double> gradient) {
  parts_.trend.differentiate(monomials_, by_retracted_.view());
  if (has_network()) {
    for (std::size_t c = 0; c < column_block; ++c) {
      network_.out[0][c] = data_.outputs.scale[0] * sensitivities_[c].by_residual;
    }
    network_.backward(data_.parameters.data(), {}, true);
  }
  for (std::size_t c = 0; c < column_block; ++c) {
    const Sensitivity& sensitivity = sensitivities_[c];
    Point by_retracted = sensitivity.by_trend * column_of(by_retracted_.view(), c, dimensions_) +
                         2.0 * sensitivity.by_floor * (placements_[c].retracted() - parts_.floor.centre);
    if (has_network()) by_retracted += column_of(network_.in.view(), c, dimensions_);
    set_column(gradient, c, placements_[c].pull_back(parts_.coverage, by_retracted, sensitivity.by_excess));
  }
}

}  // namespace pathsum
