#pragma once

#include <optional>
#include <vector>

#include "exec/executor.hpp"
#include "grid/mesh.hpp"

namespace pathsum {

/// The low levels of H on a mesh. In several dimensions a few are found by iteration. For more, the basis is
/// contracted one axis at a time, keeping the states below a cut: Bacic and Light, "Theoretical methods for
/// rovibrational states of floppy molecules". That follows any shape of valley, and leaves a matrix small
/// enough for LAPACK.
class Spectrum {
 public:
  struct Request {
    double cut = 0.0;  ///< Above the least V.
    Index levels = 0;  ///< 0 for all that the basis holds.
    Index wells = 1;
    double accuracy = 0.0;  ///< That an iteration must reach.
  };

  /// Unset if the basis would be too large, or the run is stopped.
  static std::optional<Spectrum> solve(const Mesh& mesh, const System& system, const Request& request,
                                       Executor& executor);

  /// The diagonal of sum_a weight_a |a><a| on the mesh, and its partial trace for each axis.
  struct Mixture {
    ComplexVector diagonal;
    std::vector<ComplexMatrix> reduced;
    Complex kinetic_energy;
  };
  [[nodiscard]] Mixture mixture(const ComplexVector& weights) const;

  /// Less offset(), by rising real part.
  [[nodiscard]] const ComplexVector& energies() const { return energies_; }
  [[nodiscard]] double offset() const { return offset_; }
  /// How far rounding may have moved a level.
  [[nodiscard]] double rounding() const { return rounding_; }
  /// What it cost, roughly.
  [[nodiscard]] double operations() const { return operations_; }
  /// For a real potential in one dimension: the states on the mesh.
  [[nodiscard]] const Matrix& real_vectors() const { return real_vectors_; }

 private:
  static std::optional<Spectrum> by_iteration(const Mesh& mesh, const System& system, const Request& request);

  template <class Scalar>
  [[nodiscard]] Mixture mix(const Eigen::MatrixX<Scalar>& vectors,
                            const Eigen::VectorX<Scalar>& weights) const;

  Mesh mesh_;
  std::vector<Matrix> bases_;  ///< For each point of the last axis, states on the other axes. Empty if there
                               ///< was no contraction.
  ComplexVector energies_;
  Matrix real_vectors_;
  ComplexMatrix complex_vectors_;  ///< Normalised without conjugation, as H is symmetric.
  double offset_ = 0.0;
  double rounding_ = 0.0;
  double operations_ = 0.0;
};

}  // namespace pathsum
