#include "potential/system.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwy/aligned_allocator.h>

#include <algorithm>

namespace pathsum {
namespace {

using Row = Eigen::Map<Eigen::ArrayXd>;

/// Some of the points that are evaluated together.
struct Run {
  Index first;
  Index count;
};

/// For each run of the points, `place(run, x)` writes their coordinates, and `collect(run, batch)` reads the
/// function there.
template <class Place, class Collect>
void in_batches(const Potential& function, Index dimensions, Index points, bool with_gradient, Place place,
                Collect collect) {
  const std::size_t wanted = std::max(function.traits().preferred_batch, dimensions < 8 ? 512 : column_block);
  const std::size_t width = round_up(std::min<std::size_t>(wanted, points), column_block);
  const auto d = static_cast<std::size_t>(dimensions);
  const bool is_complex = function.traits().is_complex;
  const auto storage =
      hwy::AllocateAligned<double>(std::max(width, column_block) * (2 + (with_gradient ? 3 : 1) * d));
  if (!storage) throw std::bad_alloc();
  const Rows<double> rows{storage.get(), width};
  const Rows<double> x = rows.from_row(2);
  PotentialBatch batch{.x = x, .value = {rows[0], rows[1]}};
  if (with_gradient) batch.gradient = {x.from_row(d), is_complex ? x.from_row(2 * d) : Rows<double>{}};
  std::fill_n(rows[1], width, 0.0);
  for (Index first = 0; first < points; first += static_cast<Index>(width)) {
    const Run run{first, std::min(static_cast<Index>(width), points - first)};
    batch.points = round_up(run.count, column_block);
    place(run, x);
    for (std::size_t i = 0; i < d; ++i)
      Row(x[i], static_cast<Index>(batch.points)).tail(static_cast<Index>(batch.points) - run.count) =
          x[i][0];
    function.evaluate(batch);
    collect(run, batch);
  }
}

/// Visits a run in strips, so that neither side of a transposition leaves the cache.
template <class Visit>
void in_strips(Index dimensions, Index count, Visit visit) {
  constexpr Index strip = 8;
  for (Index first = 0; first < count; first += strip) {
    const Index end = std::min(first + strip, count);
    for (Index i = 0; i < dimensions; ++i) {
      for (Index p = first; p < end; ++p) visit(i, p);
    }
  }
}

auto from_columns(const System& system, const Matrix& points) {
  return [&](const Run& run, Rows<double> x) {
    in_strips(points.rows(), run.count,
              [&](Index i, Index p) { x[i][p] = system.length[i] * points(i, run.first + p); });
  };
}

void collect_values(const System& system, const Run& run, const PotentialBatch& batch, double* values) {
  Row out(values + run.first, run.count);
  out = Row(batch.value[0], run.count);
  if (system.imaginary_part_confines) out += Row(batch.value[1], run.count).abs();
}

template <class Values, class Place>
Values placed_values(const System& system, Values values, Place place) {
  in_batches(*system.potential, system.dimensions(), values.size(), false, place,
             [&](const Run& run, const PotentialBatch& batch) {
               collect_values(system, run, batch, values.data());
             });
  return values;
}

}  // namespace

bool System::has_walls() const { return low.array().isFinite().any() || high.array().isFinite().any(); }

Matrix System::clamped(Matrix points) const {
  if (!has_walls()) return points;
  for (auto point : points.colwise()) point = point.cwiseMax(low).cwiseMin(high);
  return points;
}

Vector System::values(const Matrix& points) const {
  return placed_values(*this, Vector(points.cols()), from_columns(*this, points));
}

Matrix System::values_along(const Vector& origin, const Matrix& directions, const Matrix& distances) const {
  const Index samples = distances.rows();
  return placed_values(*this, Matrix(samples, distances.cols()), [&](const Run& run, Rows<double> x) {
    for (Index p = 0, count = 0; p < run.count; p += count) {
      const Index line = (run.first + p) / samples;
      const Index sample = (run.first + p) % samples;
      count = std::min(run.count - p, samples - sample);
      const auto steps = distances.col(line).segment(sample, count).array();
      for (Index i = 0; i < dimensions(); ++i)
        Row(x[i] + p, count) = length[i] * (origin[i] + directions(i, line) * steps);
    }
  });
}

Matrix System::values_on_axes(const Vector& point, const Matrix& coordinates) const {
  return placed_values(*this, coordinates, [&](const Run& run, Rows<double> x) {
    for (Index i = 0; i < dimensions(); ++i) {
      Row(x[i], run.count) = length[i] * point[i];
      const Index end = std::min((i + 1) * coordinates.rows(), run.first + run.count);
      for (Index p = std::max(i * coordinates.rows(), run.first); p < end; ++p)
        x[i][p - run.first] = length[i] * coordinates(p);
    }
  });
}

System::Slopes System::slopes(const Matrix& points) const {
  Slopes out{Vector(points.cols()), Matrix(points.rows(), points.cols())};
  const auto collect = [&](const Run& run, const PotentialBatch& batch) {
    collect_values(*this, run, batch, out.value.data());
    in_strips(points.rows(), run.count, [&](Index i, Index p) {
      double slope = batch.gradient[0][i][p];
      if (imaginary_part_confines) slope += std::copysign(1.0, batch.value[1][p]) * batch.gradient[1][i][p];
      out.gradient(i, run.first + p) = std::isnan(slope) ? 0.0 : length[i] * slope;  // the tip of a cone
    });
  };
  in_batches(*potential, points.rows(), points.cols(), true, from_columns(*this, points), collect);
  return out;
}

Matrix System::hessian(const Vector& point, const Vector& steps) const {
  const Index d = dimensions();
  Matrix points = point.replicate(1, 2 * d);
  points.leftCols(d).diagonal() += steps;
  points.rightCols(d).diagonal() -= steps;
  const Matrix gradient = slopes(clamped(std::move(points))).gradient;
  const Matrix change =
      (gradient.leftCols(d) - gradient.rightCols(d)) * (0.5 / steps.array()).matrix().asDiagonal();
  const Matrix symmetric = 0.5 * (change + change.transpose());
  return symmetric.array().isFinite().select(symmetric, 0.0);
}

ComplexVector System::evaluate(const Potential& function, const Matrix& points) const {
  ComplexVector out(points.cols());
  const auto collect = [&](const Run& run, const PotentialBatch& batch) {
    for (Index p = 0; p < run.count; ++p) out[run.first + p] = {batch.value[0][p], batch.value[1][p]};
  };
  in_batches(function, points.rows(), points.cols(), false, from_columns(*this, points), collect);
  return out;
}

std::string System::describe(const Vector& point) const {
  constexpr Index shown = 6;
  const Vector x = point.cwiseProduct(length).head(std::min(shown, dimensions()));
  const std::string list = fmt::format("{:.4g}", fmt::join(x.data(), x.data() + x.size(), ", "));
  if (dimensions() == 1) return "x = " + list;
  return fmt::format("x = ({}{})", list, dimensions() > shown ? ", ..." : "");
}

}  // namespace pathsum
