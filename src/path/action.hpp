#pragma once

#include <vector>

#include "harmonic/reference.hpp"
#include "path/path_tile.hpp"
#include "path/quadrature.hpp"
#include "path/transform.hpp"
#include "path/whole_path_kernels.hpp"
#include "space/boundary.hpp"

namespace pathsum {

/// The exact action of a harmonic well on some slices, mode by mode, with its normalisation.
struct HarmonicAction {
  /// `centre` is in the modes.
  HarmonicAction(const Vector& frequencies, const Vector& centre, double beta, Index slices);

  /// For paths in the modes, laid out as a PathTile's are.
  [[nodiscard]] Eigen::ArrayXd value(const Buffer<float>& positions, std::size_t width) const;

  Index slices;
  std::vector<whole_path::Quadratic> links;
  std::vector<whole_path::Harmonic> gradient;
  double constant = 0.0;
};

/// The real part of the sliced action of whole paths, and its gradient: a reference's harmonic action, plus
/// the excess that the rest of V adds by a Quadrature. exp(-action) integrates to Z or K. Paths are given in
/// the reference's modes, and laid out as a PathTile's are.
///
/// It is the action that a Sampler sums slice by slice, but for two things that a move can't use. Walls are
/// soft, and the gradient leaves out the rule's term in |grad U|^2, which would need V's second derivatives.
class Action {
 public:
  /// One slice makes a classical point, whose action is beta V.
  Action(const System& system, Reference reference, Boundary boundary, Index slices);

  /// What one thread needs to evaluate tiles of one width.
  struct Workspace {
    Workspace(const Action& action, std::size_t width);

    std::size_t width;
    Index slices_at_once;
    PathTile paths;  ///< Those last evaluated, in the coordinates.
    Buffer<double> x;
    Buffer<double> values;
    Buffer<double> slopes;
    Buffer<float> narrowed;
    Buffer<float> wall_gradient;
    Buffer<float> in_modes;
  };

  /// Writes the excess's gradient, and its value if that is wanted. A closed path's first and last slices
  /// each hold a part of the gradient there.
  void excess(const Buffer<float>& positions, Workspace& work, Buffer<float>& gradient,
              Eigen::ArrayXd* value = nullptr) const;

  /// Writes paths in the coordinates.
  void to_coordinates(const Buffer<float>& positions, PathTile& paths) const;

  [[nodiscard]] const System& system() const { return system_; }
  [[nodiscard]] const Reference& reference() const { return reference_; }
  [[nodiscard]] const Boundary& boundary() const { return boundary_; }
  [[nodiscard]] const HarmonicAction& harmonic() const { return harmonic_; }
  [[nodiscard]] Index slices() const { return harmonic_.slices; }
  [[nodiscard]] Vector in_modes(const Vector& point) const {
    return reference_.modes.transpose() * (point - reference_.centre);
  }
  /// Arithmetic for one path's gradient, by which work is budgeted.
  [[nodiscard]] double operations() const;

 private:
  void add_walls(Workspace& work, Buffer<float>& gradient, double* value) const;

  const System& system_;
  Reference reference_;
  Boundary boundary_;
  HarmonicAction harmonic_;
  Quadrature rule_;
  Transform to_coordinates_;
  Transform to_modes_;
};

}  // namespace pathsum
