#include "grid/mesh.hpp"

#include <algorithm>
#include <numbers>

#include "grid/barycentric.hpp"

namespace pathsum {
namespace {

constexpr double pi = std::numbers::pi;

/// exp(i k angle) for k below `count`. Doubling keeps the rounding to a few units.
Eigen::ArrayXcd turns(double angle, Index count) {
  Eigen::ArrayXcd powers(count);
  powers[0] = 1.0;
  for (Index known = 1; known < count; known *= 2) {
    const Index more = std::min(known, count - known);
    powers.segment(known, more) = powers.head(more) * std::polar(1.0, angle * static_cast<double>(known));
  }
  return powers;
}

/// Entry (j, k) is across[j - k + columns - 1] - along[j + k].
Matrix toeplitz_less_hankel(const Eigen::Ref<const Vector>& across, const Eigen::Ref<const Vector>& along,
                            Index rows, Index columns) {
  Matrix matrix(rows, columns);
  for (Index k = 0; k < columns; ++k)
    matrix.col(k) = across.segment(columns - 1 - k, rows) - along.segment(k, rows);
  return matrix;
}

/// Entry (j, k) is series[|j - k|] - series[j + k + 2], as a product of two sines is a difference of cosines.
Matrix between_sines(const Vector& series, Index size) {
  Vector across(2 * size - 1);
  across << series.segment(1, size - 1).reverse(), series.head(size);
  return toeplitz_less_hankel(across, series.tail(series.size() - 2), size, size);
}

/// The mean of values[c] cos(m pi (c + 1/2) / cells) for each m below `count`. With the cells laid out as a
/// matrix, the angles split in two, and most of the work is a matrix product.
Vector cosine_moments(const Matrix& values, Index count) {
  const double step = pi / static_cast<double>(values.size());
  ComplexMatrix within(count, values.rows());
  for (Index r = 0; r < values.rows(); ++r)
    within.col(r) = turns(step * (static_cast<double>(r) + 0.5), count);
  const Matrix cosines = Matrix(within.real()) * values;
  const Matrix sines = Matrix(within.imag()) * values;
  Eigen::ArrayXd moments = Eigen::ArrayXd::Zero(count);
  for (Index c = 0; c < values.cols(); ++c) {
    const Eigen::ArrayXcd start = turns(step * static_cast<double>(c * values.rows()), count);
    moments += start.real() * cosines.col(c).array() - start.imag() * sines.col(c).array();
  }
  return moments / static_cast<double>(values.size());
}

/// The mean of V over each of `cells` equal cells. A cell that may hold a step is subdivided.
ComplexVector cell_means(const Axis& axis, const System& system, Index cells,
                         const MeshPotential& potential) {
  const auto at_midpoints = [&](double low, double step, Index count) -> ComplexVector {
    const Vector points =
        Vector::LinSpaced(count, low + 0.5 * step, low + (static_cast<double>(count) - 0.5) * step);
    return potential.limited(system.evaluate(*system.potential, points.transpose()));
  };
  const double step = axis.width() / static_cast<double>(cells);
  const ComplexVector sampled = at_midpoints(axis.low, step, cells);
  const Eigen::ArrayXd bend =
      (sampled.head(cells - 2) - 2.0 * sampled.segment(1, cells - 2) + sampled.tail(cells - 2))
          .cwiseAbs2()
          .cwiseSqrt();
  constexpr Index parts = 4096;
  ComplexVector means = sampled;
  int budget = 512;
  for (Index c = 3; c + 3 < bend.size() && budget > 0; ++c) {
    if (bend[c] <= 30.0 * std::min(bend[c - 3], bend[c + 3]) + 1e-10 * std::sqrt(std::norm(sampled[c + 1])))
      continue;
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
  const Eigen::ArrayXcd turn = turns(0.5 * pi / intervals, size + 2);
  for (Index k = 1; k < entry.size(); ++k)
    entry[k] = (k % 2 == 0 ? unit : -unit) / square(turn[std::min(k, 2 * size + 2 - k)].imag());
  return between_sines(entry, size);
}

Matrix Axis::to_shifted(double share) const {
  // A point's basis function is a difference of two Dirichlet kernels, sin(pi x) cot(pi x / 2 intervals) at a
  // distance of x cells. Each is taken at its nearest image, where the angle keeps its digits.
  const Index intervals = size + 1;
  const double angle = 0.5 * pi / static_cast<double>(intervals);
  const Eigen::ArrayXcd turn = turns(angle, intervals);
  const auto kernels_from = [&](double first) -> Vector {
    const Eigen::ArrayXcd turned = turn * std::polar(1.0, angle * first);
    Vector kernel = std::sin(pi * share) * angle / pi * turned.real() / turned.imag();
    kernel(Eigen::seqN(1, intervals / 2, 2)) *= -1.0;
    return kernel;
  };
  const Vector ahead = kernels_from(share);
  const Vector behind = kernels_from(1.0 - share);
  Vector across(2 * size);
  across << behind.head(size).reverse(), ahead.head(size);
  Vector along(2 * size + 1);
  along << ahead.tail(size), behind.reverse();
  return toeplitz_less_hankel(across, along, size + 1, size);
}

Matrix Axis::sine_transform() const {
  const Index period = 2 * (size + 1);
  const Vector sines = std::sqrt(4.0 / static_cast<double>(period)) *
                       turns(2.0 * pi / static_cast<double>(period), period).imag();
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

Matrix Axis::waves_at(const Vector& positions) const {
  Matrix waves = Matrix::Zero(size, positions.size());
  for (Index p = 0; p < positions.size(); ++p) {
    if (positions[p] <= low || positions[p] >= high) continue;
    const Complex turn = std::polar(1.0, pi * (positions[p] - low) / width());
    Complex wave = std::sqrt(2.0 / width());
    for (double& value : waves.col(p)) {
      wave *= turn;
      value = wave.imag();
    }
  }
  return waves;
}

Vector Axis::density_at(const Vector& shares, double first, double last, Index count) const {
  // In the cosine of the angle it is a polynomial.
  const Index intervals = shares.size() + 1;
  const Vector nodes = turns(pi / static_cast<double>(intervals), intervals + 1).real();
  Vector known(nodes.size());
  known << 0.0, shares / spacing(), 0.0;
  const double step = (last - first) / static_cast<double>(count - 1);
  const auto padded = static_cast<Index>(round_up(count, 8));
  Vector values = (std::polar(1.0, pi * (first - low) / width()) * turns(pi * step / width(), padded)).real();
  interpolate_from_extrema({nodes.data(), nodes.data() + nodes.size()},
                           {known.data(), known.data() + known.size()},
                           {values.data(), values.data() + padded});
  const Eigen::ArrayXd positions = Eigen::ArrayXd::LinSpaced(count, first, last);
  return (positions > low && positions < high).select(values.head(count), 0.0);
}

Index Mesh::stride(std::size_t axis) const {
  Index count = 1;
  for (std::size_t a = 0; a < axis; ++a) count *= axes[a].size;
  return count;
}

double Mesh::cell_volume() const {
  double volume = 1.0;
  for (const Axis& axis : axes) volume *= axis.spacing();
  return volume;
}

double Mesh::top_kinetic_energy() const {
  double energy = 0.0;
  for (const Axis& axis : axes) energy += 0.5 * square(axis.top_momentum());
  return energy;
}

Mesh Mesh::between(std::size_t axis) const {
  Mesh mesh = *this;
  mesh.axes[axis] = axes[axis].midpoints();
  return mesh;
}

template <class States>
void Mesh::add_along(std::size_t axis, const States& matrix, const States& in, States& out) const {
  using Slab = Eigen::Map<States>;
  using ConstSlab = Eigen::Map<const States>;
  const Index n = matrix.cols();
  const Index m = matrix.rows();
  const Index inner = stride(axis);
  const Index slabs = in.size() / (inner * n);
  if (axis == 0) Slab(out.data(), m, slabs).noalias() += matrix * ConstSlab(in.data(), n, slabs);
  for (Index s = 0; axis > 0 && s < slabs; ++s)
    Slab(&out(s * inner * m), inner, m).noalias() +=
        ConstSlab(&in(s * inner * n), inner, n) * matrix.transpose();
}

template void Mesh::add_along(std::size_t, const Matrix&, const Matrix&, Matrix&) const;
template void Mesh::add_along(std::size_t, const ComplexMatrix&, const ComplexMatrix&, ComplexMatrix&) const;

Matrix Mesh::interpolated(const Mesh& other, Matrix states) const {
  states = other.sine_transformed(std::move(states));
  for (std::size_t a = 0; a < axes.size(); ++a)
    states = along<Matrix>(
        a, std::sqrt(axes[a].spacing()) * other.axes[a].waves_at(axes[a].points()).transpose(), states);
  return states;
}

Matrix Mesh::sine_transformed(Matrix states) const {
  for (std::size_t a = 0; a < axes.size(); ++a) states = along(a, axes[a].sine_transform(), states);
  return states;
}

Matrix Mesh::waves_at(const Matrix& points) const {
  Matrix states = axes[0].waves_at(points.row(0));
  for (Index a = 1; a < points.rows(); ++a) {
    const Matrix factors = axes[a].waves_at(points.row(a));
    Matrix products(states.rows() * factors.rows(), points.cols());
    for (Index p = 0; p < points.cols(); ++p)
      Eigen::Map<Matrix>(&products(0, p), states.rows(), factors.rows()).noalias() =
          states.col(p) * factors.col(p).transpose();
    states = std::move(products);
  }
  return states;
}

Matrix as_columns(std::span<const Ends> points) {
  Matrix columns(points[0].from.size(), 2 * points.size());
  for (Index p = 0; p < std::ssize(points); ++p) columns.middleCols<2>(2 * p) << points[p].from, points[p].to;
  return columns;
}

ComplexVector Mesh::sample(const System& system, const Potential& function) const {
  Matrix points(std::ssize(axes), size());
  for (Index a = 0; a < points.rows(); ++a) {
    const Index inner = stride(a);
    const Vector line = axes[a].points();
    for (Index p = 0; p < points.cols();) {
      for (const double position : line) {
        for (Index repeat = 0; repeat < inner; ++repeat) points(a, p++) = position;
      }
    }
  }
  return system.evaluate(function, points);
}

ComplexVector MeshPotential::limited(ComplexVector raw) const {
  for (Complex& value : raw) {
    const bool is_undefined = std::isnan(value.real()) || std::isnan(value.imag());
    value = is_undefined ? ceiling
                         : Complex(std::clamp(value.real() - offset, -ceiling, ceiling),
                                   std::clamp(value.imag(), -ceiling, ceiling));
  }
  return raw;
}

MeshPotential sample_potential(const Mesh& mesh, const System& system, double ceiling) {
  ComplexVector raw = mesh.sample(system, *system.potential);
  MeshPotential potential{
      .offset = raw.real().array().isFinite().select(raw.real().array(), HUGE_VAL).minCoeff(),
      .ceiling = ceiling};
  potential.values = potential.limited(std::move(raw));
  potential.values.real() = potential.values.real().cwiseMax(0.0);
  return potential;
}

ComplexMatrix integrate_potential(const Axis& axis, const System& system, const MeshPotential& potential) {
  const Index n = axis.size;
  constexpr Index rows = 96;
  const Index columns = n + 43;
  const ComplexVector means = cell_means(axis, system, rows * columns, potential);
  const Matrix transform = axis.sine_transform();
  const auto in_points = [&](const Vector& part) -> Matrix {
    return transform * between_sines(cosine_moments(part.reshaped(rows, columns), 2 * n + 1), n) * transform;
  };
  ComplexMatrix matrix = in_points(means.real());
  if (system.traits().is_complex) matrix.imag() = in_points(means.imag());
  return matrix;
}

}  // namespace pathsum
