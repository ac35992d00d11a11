#pragma once

#include <vector>

#include "generator/guide.hpp"

namespace pathsum {

/// What is known of the paths before they are measured.
struct Frame {
  double energy_origin = 0.0;  ///< Energies are summed from here, so that an offset costs no digits.
  double turns = 1.0;          ///< How many periods of oscillation a path lasts, roughly.
  Vector low;                  ///< The window of the densities.
  Vector high;
  /// Typical positions, one per column, and the nearest well to each.
  Matrix typical;
  Matrix wells;
};

/// The first guide is the main one. Without typical positions there is no window.
Frame frame_for(const System& system, const std::vector<const Guide*>& guides, double beta,
                Matrix typical = {});

/// What positions too rare to have been drawn may add to the mean of a function, if the chance of one draw is
/// `rarest`. The typical positions are moved out from their wells, and are given the chances that an
/// exponential tail would have there.
double unseen_part(const System& system, const Frame& frame, const Potential& function, Complex mean,
                   double rarest);

}  // namespace pathsum
