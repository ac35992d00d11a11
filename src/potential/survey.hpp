#pragma once

#include <optional>
#include <vector>

#include "potential/system.hpp"

namespace pathsum {

struct Well {
  Vector at;
  double energy = 0.0;
  Vector widths;   ///< Of the ground state, per coordinate.
  int visits = 1;  ///< How many descents ended here.

  [[nodiscard]] double zero_point_energy() const { return 0.25 * widths.array().square().inverse().sum(); }
  [[nodiscard]] double level() const { return energy + zero_point_energy(); }
};

/// A way out to infinity along which V does not grow.
struct Drain {
  Vector at;
  /// The lowest energy of a particle out there: minus infinity where V is unbounded below.
  double threshold = 0.0;
  double energy = 0.0;  ///< V out there, without the zero-point energy across the way.
};

/// What descents from many starts and scales found in the real part of V.
struct Landscape {
  std::vector<Well> wells;    ///< By rising level.
  std::vector<Drain> drains;  ///< By rising threshold.
  /// A point at which V falls to minus infinity.
  std::optional<Vector> singularity;
  /// V has a pole that the particle comes close to. A grid copes, but slices converge too erratically.
  bool has_pole = false;
  /// Set when V was defined nowhere, or a descent ended on the edge of its definition.
  std::optional<Vector> undefined;

  [[nodiscard]] bool is_unbounded() const { return !drains.empty() && drains[0].threshold == -HUGE_VAL; }
  /// The wells whose weight at inverse temperature beta may matter.
  [[nodiscard]] std::vector<Well> relevant_wells(double beta) const;
  /// Whether the descents keep finding new relevant wells, so that there must be more.
  [[nodiscard]] bool has_uncounted_wells(double beta) const;
};

/// The survey does not depend on the seed. `hints` are extra starts, one per column.
Landscape survey(const System& system, const Matrix& hints = {});

}  // namespace pathsum
