#include "potential/system.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace pathsum {
namespace {

/// Calls `collect(first, count, batch)` for each run of points after evaluating the function there.
template <class Collect>
void in_batches(const System& system, const Potential& function, const Matrix& points, bool with_gradient,
                Collect collect) {
  const auto dimensions = static_cast<std::size_t>(points.rows());
  const std::size_t wanted = std::max<std::size_t>(function.traits().preferred_batch, 256);
  const std::size_t width = round_up(std::min<std::size_t>(wanted, points.cols()), column_block);
  Buffer<double> x(dimensions, width);
  Buffer<double> values(2, width);
  Buffer<double> gradients(with_gradient ? 2 * dimensions : 0, width);
  PotentialBatch batch{.x = x.view(), .value = {values[0], values[1]}};
  if (with_gradient) batch.gradient = {gradients.view(), gradients.view().from_row(dimensions)};
  for (Index first = 0; first < points.cols(); first += static_cast<Index>(width)) {
    const Index count = std::min(static_cast<Index>(width), points.cols() - first);
    batch.points = round_up(count, column_block);
    for (Index i = 0; i < points.rows(); ++i) {
      for (Index p = 0; p < count; ++p) x[i][p] = system.length[i] * points(i, first + p);
      std::fill(x[i] + count, x[i] + batch.points, x[i][0]);
    }
    function.evaluate(batch);
    collect(first, count, batch);
  }
}

System::Slopes real_part(const System& system, const Matrix& points, bool with_gradient) {
  System::Slopes out{Vector(points.cols()), Matrix(points.rows(), with_gradient ? points.cols() : 0)};
  const auto collect = [&](Index first, Index count, const PotentialBatch& batch) {
    for (Index p = 0; p < count; ++p) {
      const double imaginary = batch.value[1][p];
      const double sign = std::copysign(1.0, imaginary);
      out.value[first + p] = batch.value[0][p] + (system.imaginary_part_confines ? sign * imaginary : 0.0);
      for (Index i = 0; with_gradient && i < points.rows(); ++i) {
        const double extra = system.imaginary_part_confines ? sign * batch.gradient[1][i][p] : 0.0;
        const double slope = system.length[i] * (batch.gradient[0][i][p] + extra);
        out.gradient(i, first + p) = std::isnan(slope) ? 0.0 : slope;  // the tip of a cone
      }
    }
  };
  in_batches(system, *system.potential, points, with_gradient, collect);
  return out;
}

}  // namespace

bool System::has_walls() const { return low.array().isFinite().any() || high.array().isFinite().any(); }

Matrix System::clamped(const Matrix& points) const {
  return points.cwiseMax(low.replicate(1, points.cols())).cwiseMin(high.replicate(1, points.cols()));
}

Vector System::values(const Matrix& points) const { return real_part(*this, points, false).value; }

System::Slopes System::slopes(const Matrix& points) const { return real_part(*this, points, true); }

Matrix System::hessian(const Vector& point, const Vector& steps) const {
  const Index d = dimensions();
  Matrix points = point.replicate(1, 2 * d);
  points.leftCols(d).diagonal() += steps;
  points.rightCols(d).diagonal() -= steps;
  const Matrix gradient = slopes(clamped(points)).gradient;
  const Matrix change =
      (gradient.leftCols(d) - gradient.rightCols(d)) * (0.5 / steps.array()).matrix().asDiagonal();
  const Matrix symmetric = 0.5 * (change + change.transpose());
  return symmetric.array().isFinite().select(symmetric, 0.0);
}

ComplexVector System::evaluate(const Potential& function, const Matrix& points) const {
  ComplexVector out(points.cols());
  in_batches(*this, function, points, false, [&](Index first, Index count, const PotentialBatch& batch) {
    for (Index p = 0; p < count; ++p) out[first + p] = {batch.value[0][p], batch.value[1][p]};
  });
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
