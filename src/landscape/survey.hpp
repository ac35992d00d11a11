#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "landscape/cloud.hpp"

namespace pathsum {

/// A way out to infinity along which V does not grow.
struct Drain {
  Vector at;
  /// The lowest energy of a particle out there: minus infinity where V is unbounded below.
  double threshold = 0.0;
  double energy = 0.0;  ///< V out there, without the zero-point energy across the way.
};

/// What descents from many scales, and from annealed points, found in the real part of V.
struct Landscape {
  std::vector<Well> wells;    ///< By rising level.
  std::vector<Drain> drains;  ///< By rising threshold.
  /// Empty if V has no floor or no well.
  std::shared_ptr<const Cloud> cloud = std::make_shared<Cloud>();
  /// A point at which V falls to minus infinity.
  std::optional<Vector> singularity;
  /// V has a pole that the particle comes close to. A grid copes, but slices converge too erratically.
  bool has_pole = false;
  /// V falls faster than -x^2 somewhere, so that an open path can reach infinity in any time.
  bool lets_paths_escape = false;
  /// Set when V was defined nowhere, or a descent ended on the edge of its definition.
  std::optional<Vector> undefined;

  [[nodiscard]] bool is_unbounded() const { return !drains.empty() && drains[0].threshold == -HUGE_VAL; }
  /// The wells whose weight at inverse temperature beta may matter.
  [[nodiscard]] std::vector<Well> relevant_wells(double beta) const;
};

/// The survey does not depend on the seed. `beta` is the least that it must serve, and `hints` are extra
/// starts, one per column.
Landscape survey(const System& system, double beta, Executor& executor, const Matrix& hints = {});

}  // namespace pathsum
