#include "grid/iteration.hpp"

#include <algorithm>
#include <numeric>

#include "landscape/rays.hpp"
#include "linalg/low_levels.hpp"

namespace pathsum {
namespace {

constexpr int max_iterations = 150;

/// H with V replaced by a sum of one profile per axis, diagonalised axis by axis.
class Separable {
 public:
  Separable(const Mesh& mesh, const Vector& potential, const std::vector<Matrix>& kinetic)
      : mesh_(mesh), energies_(Vector::Zero(mesh.size())) {
    Eigen::ArrayXd rest = potential;
    for (std::size_t a = 0; a < mesh.axes.size(); ++a) {
      const Index n = mesh.axes[a].size;
      const auto by_point = [&](auto& values) {
        return values.reshaped(mesh.stride(a), mesh.size() / mesh.stride(a));
      };
      const Vector minima = by_point(potential).colwise().minCoeff();
      const Vector profile = minima.reshaped(n, minima.size() / n).rowwise().minCoeff();
      const Eigensystem<double> levels =
          lowest_eigenpairs(kinetic[a] + Matrix(profile.asDiagonal()), {.count = n});
      const Vector repeated_profile = profile.replicate(minima.size() / n, 1);
      const Vector repeated_levels = levels.values.replicate(minima.size() / n, 1);
      by_point(rest).rowwise() -= repeated_profile.transpose().array();
      by_point(energies_).rowwise() += repeated_levels.transpose();
      from_levels_.push_back(levels.vectors);
      to_levels_.emplace_back(levels.vectors.transpose());
    }
    const double scale = energies_.minCoeff();
    inverse_ = (energies_.array() + 2.0 * scale).inverse();
    damping_ = (1.0 + rest.max(0.0) / (12.0 * scale)).rsqrt();
  }

  [[nodiscard]] Matrix lowest_states(Index count) const {
    std::vector<Index> order(mesh_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + count, {},
                              [&](Index p) { return std::pair(energies_[p], p); });
    // The noise gives every symmetry a share, whatever the approximation makes of their order.
    Matrix states = 0.01 * energies_.minCoeff() * inverse_.asDiagonal() *
                    normal_matrix({.stream = 7}, mesh_.size(), count);
    for (Index s = 0; s < count; ++s) states(order[s], s) += 1.0;
    return damping_.asDiagonal() * transformed(from_levels_, std::move(states));
  }

  [[nodiscard]] Matrix precondition(const Matrix& residuals) const {
    return damping_.asDiagonal() *
           transformed(from_levels_,
                       inverse_.asDiagonal() * transformed(to_levels_, damping_.asDiagonal() * residuals));
  }

 private:
  [[nodiscard]] Matrix transformed(const std::vector<Matrix>& by_axis, Matrix states) const {
    for (std::size_t a = 0; a < by_axis.size(); ++a) states = mesh_.along(a, by_axis[a], states);
    return states;
  }

  const Mesh& mesh_;
  Vector energies_;
  Vector inverse_;
  Vector damping_;  ///< Where V is far above its approximation.
  std::vector<Matrix> from_levels_;
  std::vector<Matrix> to_levels_;
};

/// The lowest Ritz pairs in the span of `basis`, whose columns may be nearly dependent.
Eigensystem<double> ritz_pairs(const Eigen::Ref<const Matrix>& basis, const Eigen::Ref<const Matrix>& images,
                               Index count) {
  const Matrix gram = basis.transpose() * basis;
  const Vector unit = gram.diagonal().cwiseMax(1e-280).cwiseSqrt().cwiseInverse();
  const Eigensystem<double> overlap = diagonalise(Matrix(unit.asDiagonal() * gram * unit.asDiagonal()));
  const Index kept = std::max<Index>((overlap.values.array() > 1e-10).count(), count);
  const Matrix orthonormal = unit.asDiagonal() * overlap.vectors.rightCols(kept) *
                             overlap.values.tail(kept).cwiseSqrt().cwiseInverse().asDiagonal();
  const Eigensystem<double> levels = lowest_eigenpairs(
      orthonormal.transpose() * (basis.transpose() * images) * orthonormal, {.count = count});
  return {levels.values, orthonormal * levels.vectors};
}

}  // namespace

std::optional<Eigensystem<double>> iterate_levels(const Mesh& mesh, const Vector& potential,
                                                  const Iteration& wanted, const Matrix& start) {
  std::vector<Matrix> kinetic;
  kinetic.reserve(mesh.axes.size());
  for (const Axis& axis : mesh.axes) kinetic.push_back(axis.kinetic());
  const auto apply = [&](const Matrix& states) {
    Matrix images = potential.asDiagonal() * states;
    for (std::size_t a = 0; a < kinetic.size(); ++a) mesh.add_along(a, kinetic[a], states, images);
    return images;
  };
  const Separable separable(mesh, potential, kinetic);
  const auto [levels, m, accuracy] = wanted;
  // The states, their corrections and their last moves, side by side.
  Matrix basis(mesh.size(), 3 * m);
  Matrix images(mesh.size(), 3 * m);
  basis.leftCols(m) = start.size() > 0 ? start : separable.lowest_states(m);
  images.leftCols(m) = apply(basis.leftCols(m));
  for (Index iteration = 0; iteration < max_iterations; ++iteration) {
    const Index used = std::min<Index>(iteration + 1, 3) * m;
    const Eigensystem<double> ritz = ritz_pairs(basis.leftCols(used), images.leftCols(used), m);
    for (Matrix* block : {&basis, &images}) {
      block->rightCols(m) = block->middleCols(m, used - m) * ritz.vectors.bottomRows(used - m);
      block->leftCols(m) = block->leftCols(m) * ritz.vectors.topRows(m) + block->rightCols(m);
    }
    const Matrix residuals = images.leftCols(m) - basis.leftCols(m) * ritz.values.asDiagonal();
    // A level's error is its squared residual over the distance to the states outside the block.
    const double distance = std::max(ritz.values[m - 1] - ritz.values[levels - 1], 0.02 * ritz.values[0]);
    if (iteration > (start.size() > 0 ? 1 : 4) &&
        residuals.leftCols(levels).colwise().squaredNorm().maxCoeff() < accuracy * distance) {
      return Eigensystem<double>{ritz.values, basis.leftCols(m)};
    }
    Matrix corrections = separable.precondition(residuals);
    corrections -= basis.leftCols(m) * (basis.leftCols(m).transpose() * corrections);
    if (!corrections.allFinite()) break;
    images.middleCols(m, m) = apply(corrections);
    basis.middleCols(m, m) = corrections;
  }
  return std::nullopt;
}

}  // namespace pathsum
