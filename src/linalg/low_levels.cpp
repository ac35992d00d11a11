#include "linalg/low_levels.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "lanes/random.hpp"
#include "linalg/tridiagonal.hpp"

namespace pathsum {
namespace {

using tridiagonal::shifts_at_once;
using Padded = Eigen::Map<Matrix, 0, Eigen::OuterStride<>>;

/// A larger matrix leaves the cache, and LAPACK's blocks are faster.
constexpr Index largest_unblocked = 440;
constexpr double epsilon = 0x1p-53;

Padded view_of(Buffer<double>& columns, Index rows) {
  return {columns.data(), rows, static_cast<Index>(columns.rows()), static_cast<Index>(columns.columns())};
}

/// A tridiagonal matrix, scaled to a norm of at most 1.
class Bisection {
 public:
  explicit Bisection(const tridiagonal::Bands& bands) : bands_(bands) {}

  [[nodiscard]] Index count_below(double value) const {
    std::array<double, shifts_at_once> shifts{std::clamp(value, -2.0, 2.0)};
    std::array<std::uint64_t, shifts_at_once> counts{};
    tridiagonal::count_below(bands_, shifts.data(), counts.data());
    return static_cast<Index>(counts[0]);
  }

  [[nodiscard]] Vector lowest(Index count, double accuracy) const {
    Vector values(count);
    for (Index first = 0; first < count; first += shifts_at_once)
      narrow(first, values.segment(first, std::min<Index>(shifts_at_once, count - first)), accuracy);
    return values;
  }

 private:
  /// Lanes that are left over cut each eigenvalue's bracket into more than two parts.
  void narrow(Index first, Eigen::Ref<Vector> values, double accuracy) const {
    const Index size = values.size();
    const Index cuts = Index{shifts_at_once} / size;
    std::array<double, shifts_at_once> shifts{};
    std::array<std::uint64_t, shifts_at_once> counts{};
    values.setConstant(-1.0);
    double width = 2.0;
    while (width > accuracy) {
      width /= static_cast<double>(cuts + 1);
      for (Index c = 0; c < cuts; ++c)
        Eigen::Map<Vector>(&shifts[c * size], size) = values.array() + static_cast<double>(c + 1) * width;
      tridiagonal::count_below(bands_, shifts.data(), counts.data());
      for (Index c = 0; c < cuts; ++c) {
        for (Index v = 0; v < size; ++v) {
          // Without a branch, which would be mispredicted half the time.
          const std::array choices{values[v], shifts[c * size + v]};
          values[v] = choices[static_cast<Index>(counts[c * size + v]) <= first + v ? 1 : 0];
        }
      }
    }
    values.array() += 0.5 * width;
  }

  const tridiagonal::Bands& bands_;
};

Buffer<double> eigenvectors(const tridiagonal::Bands& bands, const Vector& values) {
  const auto n = static_cast<Index>(bands.size);
  Buffer<double> columns(values.size(), round_up(bands.size, tridiagonal::padding));
  Padded vectors = view_of(columns, n);
  const std::vector<float> noise = normals({.stream = 8}, vectors.size());
  vectors = Eigen::Map<const Eigen::MatrixXf>(noise.data(), n, values.size()).cast<double>();
  // From a little below, equal eigenvalues grow alike, so that their vectors stay independent.
  const Vector shifts = values.array() - 32.0 * epsilon;
  tridiagonal::iterate_inverse(bands, shifts.data(), columns.view(), values.size());
  // Rounding mixes the vectors of close eigenvalues.
  for (Index k = 0, close = 0; k < values.size(); ++k) {
    while (values[k] - values[close] > 1e-3) ++close;
    double length = vectors.col(k).norm();
    for (double before = HUGE_VAL; close < k && length < 0.5 * before;) {
      for (Index j = close; j < k; ++j) vectors.col(k) -= vectors.col(j).dot(vectors.col(k)) * vectors.col(j);
      before = std::exchange(length, vectors.col(k).norm());
    }
    vectors.col(k) *= 1.0 / length;
  }
  return columns;
}

}  // namespace

Eigensystem<double> lowest_eigenpairs(Matrix symmetric, const LevelRange& range) {
  const Index n = symmetric.rows();
  Vector diagonal(n);
  Vector beside(n);
  const tridiagonal::Bands bands{diagonal.data(), beside.data(), static_cast<std::size_t>(n)};
  // A power of two costs no digits, and keeps squares within range.
  const double unit = std::exp2(std::logb(std::max(symmetric.cwiseAbs().maxCoeff(), 1e-300)));
  Buffer<double> reflections;
  Vector factors;
  if (n <= largest_unblocked) {
    reflections.reshape(n, round_up(n, tridiagonal::padding));
    view_of(reflections, n) = (0.5 / unit) * (symmetric + symmetric.transpose());
    tridiagonal::reduce(reflections.view(), bands);
  } else {
    symmetric *= 1.0 / unit;
    factors = reduce_in_blocks(symmetric, diagonal, beside);
  }
  const double norm = 1.001 * (diagonal.cwiseAbs().maxCoeff() + 2.0 * beside.cwiseAbs().maxCoeff()) + 1e-100;
  if (!std::isfinite(diagonal.sum())) throw std::runtime_error("A matrix to diagonalise is not finite.");
  diagonal /= norm;
  beside /= norm;

  const Bisection bisection(bands);
  double ceiling = range.ceiling / unit / norm;
  if (range.span > 0.0) {
    const double span = range.span / unit / norm;
    const double accuracy = std::clamp(0.01 * span, 16.0 * epsilon, 1.0);
    ceiling = std::max(ceiling, bisection.lowest(1, accuracy)[0] + span + accuracy);
  }
  const Index count = std::clamp(range.count, ceiling < -1.0 ? 0 : bisection.count_below(ceiling), n);
  if (count == 0) return {Vector(0), Matrix(n, 0)};
  Vector values = bisection.lowest(count, 0.25 * epsilon);
  std::ranges::sort(values);
  Buffer<double> vectors = eigenvectors(bands, values);
  if (n <= largest_unblocked) tridiagonal::reflect(reflections.view(), n, vectors.view(), count);
  Eigensystem<double> levels{values * norm * unit, view_of(vectors, n)};
  if (n > largest_unblocked) reflect_in_blocks(symmetric, factors, levels.vectors);
  return levels;
}

}  // namespace pathsum
