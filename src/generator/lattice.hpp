#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "generator/guide.hpp"
#include "generator/quadrature.hpp"
#include "generator/transform.hpp"
#include "harmonic/oscillator.hpp"

namespace pathsum {

enum class Boundary : std::uint8_t {
  closed,  ///< The start is drawn, and the path returns to it.
  pinned,  ///< One pair of ends, which the mean path joins.
  given,   ///< Each path has its own ends.
};

/// Everything about a guide's paths at one time and slice count that does not depend on the path.
/// A path is the mean path plus a fluctuation, and only the fluctuation is held in single precision.
/// Tables have one column per slice.
struct Lattice {
  Lattice(const System& system, const Guide& guide, Boundary boundary, double beta, Index slices,
          const Ends* ends = nullptr);

  [[nodiscard]] double step() const { return beta / static_cast<double>(slices); }
  /// Which column of the mean path's tables serves slice k.
  [[nodiscard]] Index column(Index k) const { return boundary == Boundary::pinned ? k : 0; }

  Boundary boundary;
  double beta;
  Index slices;
  Quadrature rule;
  /// The same on every second and every fourth slice, for the slicing error. A closed path then has them
  /// shifted too: the second by one, and the fourth by one to three.
  std::vector<Quadrature> coarse_rules;

  // The reference's bridge in its modes: q_k = from_previous q_{k-1} + from_end q_N + width noise.
  Eigen::MatrixXf from_previous;
  Eigen::MatrixXf from_end;
  Eigen::MatrixXf width;
  std::vector<oscillator::Link> whole_links;  ///< Over the whole time, per mode.

  Matrix mean_path;
  Matrix local_mean_path;  ///< From the guide's focus.
  Matrix mean_pull;        ///< The reference's gradient on the mean path.
  Vector mean_energy;      ///< The reference's potential there.
  Matrix tilt;             ///< The gradient of the reference's action there.
  double log_constant = 0.0;

  Transform modes_to_offset;
  Transform to_pull;  ///< The reference's gradient, from the offset or else from the modes.
  bool pulls_on_offset = false;
  Transform modes_to_local;
  Transform local_to_modes;
  Transform offset_to_local;  ///< Only if the reference has local axes.
  Transform local_to_field;   ///< What the other coordinates' positions do to each, at order one.
  /// The strongest of those couplings, equally many for each coordinate.
  std::vector<draw::Neighbour> neighbours;
};

}  // namespace pathsum
