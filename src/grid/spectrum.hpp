#pragma once

#include <optional>
#include <vector>

#include "grid/hidden_features.hpp"
#include "grid/profile.hpp"

namespace pathsum {

/// The low levels of H on a mesh. In several dimensions a few are found by iteration. For more, the basis is
/// contracted one axis at a time, keeping the states below a cut: Bacic and Light, "Theoretical methods for
/// rovibrational states of floppy molecules". That follows any shape of valley, and leaves a matrix small
/// enough to diagonalise.
class Spectrum {
 public:
  struct Request {
    double cut = 0.0;  ///< Above the least V.
    Index levels = 0;
    double span = 0.0;  ///< Levels within this of the lowest are wanted too, if they are below the cut.
    Index wells = 1;
    double accuracy = 0.0;  ///< That an iteration must reach.
    double most_operations = HUGE_VAL;
    const Spectrum* earlier = nullptr;  ///< The same request's answer on another mesh, to start from.
  };

  /// Unset if the basis would be too large, or the run is stopped.
  static std::optional<Spectrum> solve(const Study& study, const Mesh& mesh, const Request& request);

  /// Less offset(), by rising real part.
  [[nodiscard]] const ComplexVector& energies() const { return energies_; }
  [[nodiscard]] double offset() const { return potential_.offset; }
  /// How far rounding may have moved a level of unit norm.
  [[nodiscard]] double rounding() const { return rounding_; }
  /// The part of that which an iteration leaves; a state is off by its root.
  [[nodiscard]] double iteration_error() const { return iteration_error_; }
  /// From the lowest level to the states that a contraction left out.
  [[nodiscard]] double distance_to_cut() const { return std::max(cut_ - energies_[0].real(), 0.1 * cut_); }
  /// What it cost, roughly.
  [[nodiscard]] double operations() const { return operations_; }
  [[nodiscard]] Profiles profiles(const Study& study, bool keeps_ripples = false) const;
  [[nodiscard]] ComplexVector kinetic_energies(const System& system, const Profiles& profiles) const;
  /// The sum of the levels' states, each times the root of its weight.
  [[nodiscard]] Presence presence(const Vector& weights) const;
  /// For a real potential: the states on the mesh.
  [[nodiscard]] Matrix real_states() const;

 private:
  bool iterate(const Request& request);
  bool solve_densely(const Study& study, const Request& request);

  Mesh mesh_;
  MeshPotential potential_;
  /// For each point of the last axis, states on the other axes. Empty if there was no contraction.
  std::vector<Matrix> bases_;
  double cut_ = HUGE_VAL;
  ComplexVector energies_;
  Matrix real_vectors_;            ///< After an iteration, its spare states follow the levels.
  ComplexMatrix complex_vectors_;  ///< Normalised without conjugation, as H is symmetric.
  double rounding_ = 0.0;
  double iteration_error_ = 0.0;
  double operations_ = 0.0;
};

}  // namespace pathsum
