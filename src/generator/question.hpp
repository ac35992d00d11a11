#pragma once

#include <optional>

#include "lanes/random.hpp"
#include "space/boundary.hpp"

namespace pathsum {

/// An error bar on a logarithm means something only while it is small.
inline constexpr double loosest_statistical_error = 0.07;

/// One path integral: ln Z, or ln K between two ends.
struct Question {
  Boundary boundary;
  double tolerance = 0.0;
  double most_statistical_error = loosest_statistical_error;
  std::optional<Index> slices;  ///< Unset: as many as the tolerance needs.
  /// The integral on those slices is wanted as it is, whatever their error.
  bool is_sliced = false;
  bool wants_energy = false;
  bool wants_positions = false;
  /// If the ground state's positions are meant: a bound on the excited levels' weight over its own.
  double excited_share = 0.0;
  RandomKey key;

  [[nodiscard]] bool wants_details() const { return wants_energy || wants_positions; }
};

}  // namespace pathsum
