#pragma once

#include <span>
#include <vector>

#include "potential/study.hpp"

namespace pathsum {

/// A sine discrete variable representation: evenly spaced points strictly inside a box.
struct Axis {
  double low = 0.0;
  double high = 0.0;
  Index size = 0;

  [[nodiscard]] double width() const { return high - low; }
  [[nodiscard]] double spacing() const { return width() / static_cast<double>(size + 1); }
  [[nodiscard]] double point(Index j) const { return low + static_cast<double>(j + 1) * spacing(); }
  [[nodiscard]] Vector points() const { return Vector::LinSpaced(size, point(0), point(size - 1)); }
  /// One point in each of the size + 1 cells, this share of the way through it.
  [[nodiscard]] Axis shifted(double share) const {
    return {low - (1.0 - share) * spacing(), high + share * spacing(), size + 1};
  }
  [[nodiscard]] Axis midpoints() const { return shifted(0.5); }
  [[nodiscard]] double top_momentum() const;

  /// p^2 / 2, exact within the basis.
  [[nodiscard]] Matrix kinetic() const;
  /// The orthogonal map from points to standing waves; it is its own inverse.
  [[nodiscard]] Matrix sine_transform() const;
  /// Interpolates a state to those points. The share lies strictly between 0 and 1.
  [[nodiscard]] Matrix to_shifted(double share) const;
  /// Column p holds every standing wave at positions[p].
  [[nodiscard]] Matrix waves_at(const Vector& positions) const;
  /// A density at `count` evenly spaced positions, from its shares at the points and midpoints. It is a sum
  /// of cosines which those determine exactly.
  [[nodiscard]] Vector density_at(const Vector& shares, double first, double last, Index count) const;
};

/// A product of axes. In a vector on the mesh the first axis runs fastest.
struct Mesh {
  std::vector<Axis> axes;

  [[nodiscard]] Index size() const { return stride(axes.size()); }
  [[nodiscard]] Index stride(std::size_t axis) const;
  [[nodiscard]] double cell_volume() const;
  [[nodiscard]] double top_kinetic_energy() const;
  /// The mesh of the midpoints along one axis.
  [[nodiscard]] Mesh between(std::size_t axis) const;
  /// out += `matrix` applied along one axis of each state in `in`. The matrix need not be square.
  template <class States>
  void add_along(std::size_t axis, const States& matrix, const States& in, States& out) const;
  template <class States>
  [[nodiscard]] States along(std::size_t axis, const States& matrix, const States& in) const {
    States out = States::Zero(in.rows() / matrix.cols() * matrix.rows(), in.cols());
    add_along(axis, matrix, in, out);
    return out;
  }
  /// States of another mesh, on this one.
  [[nodiscard]] Matrix interpolated(const Mesh& other, Matrix states) const;
  /// Turns states from points to standing waves, or back.
  [[nodiscard]] Matrix sine_transformed(Matrix states) const;
  /// The state |point> for each column, in standing waves.
  [[nodiscard]] Matrix waves_at(const Matrix& points) const;
  [[nodiscard]] ComplexVector sample(const System& system, const Potential& function) const;
};

/// Each `from`, followed by its `to`.
Matrix as_columns(std::span<const Ends> points);

/// V on a mesh, less its least real part so that a large offset costs no digits.
struct MeshPotential {
  ComplexVector values;
  double offset = 0.0;
  double ceiling = 0.0;

  /// Values of V less the offset. They are cut at the ceiling, and undefined ones count as that high.
  [[nodiscard]] ComplexVector limited(ComplexVector raw) const;
};

MeshPotential sample_potential(const Mesh& mesh, const System& system, double ceiling);

/// Sampling a kink or a step at the mesh's own points would converge slowly and erratically.
inline bool is_integrated(const System& system) {
  return system.dimensions() == 1 && !system.traits().is_smooth;
}

/// <j|V - offset|k> in one dimension by fine quadrature.
ComplexMatrix integrate_potential(const Axis& axis, const System& system, const MeshPotential& potential);

}  // namespace pathsum
