#include "grid/mesh.hpp"

#include <algorithm>
#include <numbers>

namespace pathsum {
namespace {

constexpr double pi = std::numbers::pi;

Complex limited(Complex value, double offset, double ceiling) {
  if (std::isnan(value.real()) || std::isnan(value.imag())) return ceiling;
  return {std::min(value.real() - offset, ceiling), std::clamp(value.imag(), -ceiling, ceiling)};
}

/// The mean of V over each of `cells` equal cells. A cell that may hold a step is subdivided.
ComplexVector cell_means(const Axis& axis, const System& system, Index cells, double offset, double ceiling) {
  const auto at_midpoints = [&](double low, double step, Index count) -> ComplexVector {
    const Vector points =
        Vector::LinSpaced(count, low + 0.5 * step, low + (static_cast<double>(count) - 0.5) * step);
    return system.evaluate(*system.potential, points.transpose()).unaryExpr([&](Complex v) {
      return limited(v, offset, ceiling);
    });
  };
  const double step = axis.width() / static_cast<double>(cells);
  const ComplexVector sampled = at_midpoints(axis.low, step, cells);
  const Eigen::ArrayXd bend =
      (sampled.head(cells - 2) - 2.0 * sampled.segment(1, cells - 2) + sampled.tail(cells - 2)).cwiseAbs();
  constexpr Index parts = 4096;
  ComplexVector means = sampled;
  int budget = 512;
  for (Index c = 3; c + 3 < bend.size() && budget > 0; ++c) {
    if (bend[c] <= 30.0 * std::min(bend[c - 3], bend[c + 3]) + 1e-10 * std::abs(sampled[c + 1])) continue;
    means[c + 1] = at_midpoints(axis.low + static_cast<double>(c + 1) * step, step / parts, parts).mean();
    --budget;
  }
  return means;
}

}  // namespace

double Axis::top_momentum() const { return pi / spacing(); }

Matrix Axis::kinetic() const {
  // Colbert and Miller, "A novel discrete variable representation for quantum mechanical reactive
  // scattering via the S-matrix Kohn method".
  const auto intervals = static_cast<double>(size + 1);
  const double unit = square(pi / width()) / 4.0;
  Vector entry(2 * size + 1);
  entry[0] = unit * (2.0 * square(intervals) + 1.0) / 3.0;
  for (Index k = 1; k < entry.size(); ++k) {
    entry[k] = (k % 2 == 0 ? unit : -unit) / square(std::sin(0.5 * pi * static_cast<double>(k) / intervals));
  }
  return Matrix::NullaryExpr(size, size,
                             [&](Index j, Index k) { return entry[std::abs(j - k)] - entry[j + k + 2]; });
}

Matrix Axis::sine_transform() const {
  const Index period = 2 * (size + 1);
  const Vector sines = std::sqrt(4.0 / static_cast<double>(period)) *
                       Vector::LinSpaced(period + 1, 0.0, 2.0 * pi).array().sin();
  Matrix transform(size, size);
  for (Index k = 0; k < size; ++k) {
    for (Index j = 0, phase = 0; j < size; ++j) {
      phase += k + 1;
      if (phase >= period) phase -= period;
      transform(j, k) = sines[phase];
    }
  }
  return transform;
}

Matrix Axis::basis_at(const Vector& positions) const {
  Matrix waves = Matrix::Zero(size, positions.size());
  for (Index p = 0; p < positions.size(); ++p) {
    if (positions[p] <= low || positions[p] >= high) continue;
    const Complex turn = std::polar(1.0, pi * (positions[p] - low) / width());
    Complex wave = std::sqrt(2.0 / width());
    for (Index k = 0; k < size; ++k) {
      wave *= turn;
      waves(k, p) = wave.imag();
    }
  }
  return sine_transform() * waves;
}

Index Mesh::stride(std::size_t axis) const {
  Index count = 1;
  for (std::size_t a = 0; a < axis; ++a) count *= axes[a].size;
  return count;
}

double Mesh::top_kinetic_energy() const {
  double energy = 0.0;
  for (const Axis& axis : axes) energy += 0.5 * square(axis.top_momentum());
  return energy;
}

void Mesh::add_along(std::size_t axis, const Matrix& matrix, const Matrix& in, Matrix& out) const {
  using Slab = Eigen::Map<Matrix>;
  using ConstSlab = Eigen::Map<const Matrix>;
  const Index n = axes[axis].size;
  const Index inner = stride(axis);
  if (axis == 0)
    Slab(out.data(), n, in.size() / n).noalias() += matrix * ConstSlab(in.data(), n, in.size() / n);
  for (Index first = 0; axis > 0 && first < in.size(); first += inner * n) {
    Slab(out.data() + first, inner, n).noalias() +=
        ConstSlab(in.data() + first, inner, n) * matrix.transpose();
  }
}

Vector Mesh::state_at(const Vector& point) const {
  Vector state = Vector::Ones(1);
  for (Index a = 0; a < point.size(); ++a) {
    const Matrix product = state * axes[a].basis_at(point.segment(a, 1)).transpose();
    state = product.reshaped();
  }
  return state;
}

ComplexVector Mesh::sample(const System& system, const Potential& function) const {
  Matrix points(std::ssize(axes), size());
  for (Index a = 0; a < points.rows(); ++a) {
    const Index inner = stride(a);
    for (Index p = 0; p < points.cols(); ++p) points(a, p) = axes[a].point(p / inner % axes[a].size);
  }
  return system.evaluate(function, points);
}

MeshPotential sample_potential(const Mesh& mesh, const System& system, double ceiling) {
  const ComplexVector values = mesh.sample(system, *system.potential);
  const Eigen::ArrayXd real = values.real();
  const double offset = real.isFinite().select(real, HUGE_VAL).minCoeff();
  return {values.unaryExpr([&](Complex v) { return limited(v, offset, ceiling); }).unaryExpr([](Complex v) {
            return Complex(std::max(v.real(), 0.0), v.imag());
          }),
          offset};
}

ComplexMatrix integrate_potential(const Axis& axis, const System& system, double offset, double ceiling) {
  const Index n = axis.size;
  const Index cells = 4096 + 96 * n;
  const ComplexVector means = cell_means(axis, system, cells, offset, ceiling);
  // A product of two standing waves is a difference of two cosines.
  const Eigen::ArrayXd angle =
      (Eigen::ArrayXd::LinSpaced(cells, 0.5, static_cast<double>(cells) - 0.5) * pi) /
      static_cast<double>(cells);
  const Eigen::ArrayXd twice_cosine = 2.0 * angle.cos();
  const Eigen::ArrayXd real = means.real();
  const Eigen::ArrayXd imaginary = means.imag();
  Eigen::ArrayXd wave = Eigen::ArrayXd::Ones(cells);
  Eigen::ArrayXd previous = 0.5 * twice_cosine;
  ComplexVector moments(2 * n + 1);
  for (Complex& moment : moments) {
    moment = {(wave * real).mean(), system.traits().is_complex ? (wave * imaginary).mean() : 0.0};
    previous = twice_cosine * wave - previous;
    wave.swap(previous);
  }
  const ComplexMatrix in_waves = ComplexMatrix::NullaryExpr(
      n, n, [&](Index j, Index k) { return moments[std::abs(j - k)] - moments[j + k + 2]; });
  const Matrix transform = axis.sine_transform();
  ComplexMatrix in_points = ComplexMatrix::Zero(n, n);
  in_points.real() = transform * Matrix(in_waves.real()) * transform;
  if (system.traits().is_complex) in_points.imag() = transform * Matrix(in_waves.imag()) * transform;
  return in_points;
}

}  // namespace pathsum
