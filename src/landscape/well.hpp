#pragma once

#include "potential/system.hpp"

namespace pathsum {

struct Well {
  Vector at;
  double energy = 0.0;
  Vector widths;  ///< Of the ground state, per coordinate.

  [[nodiscard]] double zero_point_energy() const { return 0.25 * widths.array().square().inverse().sum(); }
  [[nodiscard]] double level() const { return energy + zero_point_energy(); }
  [[nodiscard]] double mean_frequency() const {
    return 2.0 * zero_point_energy() / static_cast<double>(at.size());
  }
};

}  // namespace pathsum
