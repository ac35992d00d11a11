#pragma once

#include <vector>

#include "potential/system.hpp"

namespace pathsum {

/// A sine discrete variable representation: evenly spaced points strictly inside a box.
struct Axis {
  double low = 0.0;
  double high = 0.0;
  Index size = 0;

  [[nodiscard]] double width() const { return high - low; }
  [[nodiscard]] double spacing() const { return width() / static_cast<double>(size + 1); }
  [[nodiscard]] double point(Index j) const { return low + static_cast<double>(j + 1) * spacing(); }
  [[nodiscard]] double top_momentum() const;

  /// p^2 / 2, exact within the basis.
  [[nodiscard]] Matrix kinetic() const;
  /// The orthogonal map from points to standing waves; it is its own inverse.
  [[nodiscard]] Matrix sine_transform() const;
  /// Column p holds every point's basis function at positions[p].
  [[nodiscard]] Matrix basis_at(const Vector& positions) const;
};

/// A product of axes. In a vector on the mesh the first axis runs fastest.
struct Mesh {
  std::vector<Axis> axes;

  [[nodiscard]] Index size() const { return stride(axes.size()); }
  [[nodiscard]] Index stride(std::size_t axis) const;
  [[nodiscard]] double top_kinetic_energy() const;
  /// out += `matrix` applied along one axis of each state in `in`.
  void add_along(std::size_t axis, const Matrix& matrix, const Matrix& in, Matrix& out) const;
  /// The state |point>, as far as the basis holds it.
  [[nodiscard]] Vector state_at(const Vector& point) const;
  [[nodiscard]] ComplexVector sample(const System& system, const Potential& function) const;
};

/// V on a mesh, less its least real part so that a large offset costs no digits.
struct MeshPotential {
  ComplexVector values;
  double offset = 0.0;
};

/// Values more than `ceiling` above the least are cut there, and undefined ones count as that high.
MeshPotential sample_potential(const Mesh& mesh, const System& system, double ceiling);

/// <j|V - offset|k> in one dimension by fine quadrature. Sampling a kink or a step at the mesh's own
/// points would converge slowly and erratically.
ComplexMatrix integrate_potential(const Axis& axis, const System& system, double offset, double ceiling);

/// Adds psi psi^T, summed over the columns of `states` and over all other axes, to each axis' matrix.
template <class Scalar>
void add_reduced_matrices(const Mesh& mesh, const Eigen::MatrixX<Scalar>& states,
                          std::vector<ComplexMatrix>& reduced) {
  using Slab = Eigen::Map<const Eigen::MatrixX<Scalar>>;
  reduced.resize(mesh.axes.size());
  for (std::size_t a = 0; a < mesh.axes.size(); ++a) {
    const Index n = mesh.axes[a].size;
    const Index inner = mesh.stride(a);
    Eigen::MatrixX<Scalar> sum = Eigen::MatrixX<Scalar>::Zero(n, n);
    if (a == 0) {
      const Slab slab(states.data(), n, states.size() / n);
      sum.noalias() = slab * slab.transpose();
    }
    for (Index first = 0; a > 0 && first < states.size(); first += inner * n) {
      const Slab slab(states.data() + first, inner, n);
      sum.noalias() += slab.transpose() * slab;
    }
    if (reduced[a].size() == 0) reduced[a].setZero(n, n);
    reduced[a] += sum;
  }
}

}  // namespace pathsum
