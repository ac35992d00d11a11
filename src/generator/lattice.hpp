#pragma once

#include <vector>

#include "generator/guide.hpp"
#include "harmonic/oscillator.hpp"
#include "path/bridge.hpp"
#include "path/quadrature.hpp"
#include "path/transform.hpp"

namespace pathsum {

/// Everything about a guide's paths at one time and slice count that does not depend on the path.
/// A path is the mean path plus a fluctuation, and only the fluctuation is held in single precision.
/// Tables have one column per slice.
struct Lattice {
  Lattice(const System& system, const Guide& guide, const Boundary& boundary, Index slices);

  [[nodiscard]] double step() const { return boundary.beta / static_cast<double>(slices); }
  /// Which column of the mean path's tables serves slice k.
  [[nodiscard]] Index column(Index k) const { return boundary.is_pinned() ? k : 0; }

  Boundary boundary;
  Index slices;
  Quadrature rule;
  /// The same on every second and every fourth slice, for the slicing error. A closed path then has them
  /// shifted too: the second by one, and the fourth by one to three.
  std::vector<Quadrature> coarse_rules;

  Bridge bridge;                              ///< The reference's.
  std::vector<oscillator::Link> whole_links;  ///< Over the whole time, per mode.

  Matrix mean_path;
  Matrix local_mean_path;  ///< From the guide's focus.
  Matrix mean_pull;        ///< The reference's gradient on the mean path.
  Vector mean_energy;      ///< The reference's potential there.
  Matrix tilt;             ///< The gradient of the reference's action there.
  double log_constant = 0.0;

  Transform modes_to_offset;
  Transform offset_to_modes;
  Transform offset_to_pull;  ///< The reference's gradient.
  Transform modes_to_pull;   ///< The same, unless it pulls on the offset.
  bool pulls_on_offset = false;
  Transform modes_to_local;
  Transform local_to_modes;
  Transform offset_to_local;  ///< Only if the reference has local axes.
  Transform local_to_field;   ///< What the other coordinates' positions do to each, at order one.
  /// The strongest of those couplings, equally many for each coordinate.
  std::vector<draw::Neighbour> neighbours;
};

}  // namespace pathsum
