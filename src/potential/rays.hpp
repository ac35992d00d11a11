#pragma once

#include <vector>

#include "lanes/random.hpp"
#include "potential/system.hpp"

namespace pathsum {

/// V along a half-line, sampled at geometrically growing distances and cut off at a hard wall.
struct Ray {
  Vector origin;
  Vector direction;  ///< Of unit length.
  Vector distance;   ///< Starts at 0.
  Vector value;
  bool ends_at_wall = false;

  [[nodiscard]] Index size() const { return distance.size(); }
  [[nodiscard]] Vector point(Index sample) const { return origin + distance[sample] * direction; }

  /// -ln of the chance to be at each sample, for a particle of this energy at inverse temperature beta:
  /// the easier of tunnelling there and being heated there.
  [[nodiscard]] Vector suppression(double energy, double beta) const;
};

struct RaySpan {
  double nearest = 0.0;
  double farthest = 0.0;
  Index samples = 128;
};

/// One ray per column of `directions`, which need not be normalised.
std::vector<Ray> cast_rays(const System& system, const Vector& origin, const Matrix& directions,
                           const RaySpan& span);

/// Both ways along every axis (2i down, 2i + 1 up), then `extra` random directions stretched by `widths`.
Matrix probing_directions(const Vector& widths, Index extra);

/// Per coordinate, the distance at which the rise of V balances the kinetic energy of confinement to
/// it, or the thermal energy if that is larger. In a harmonic well this is the density's standard
/// deviation; unlike a curvature it also makes sense for x^4, a kink, a step and a box.
Vector natural_widths(const System& system, const Vector& point, double beta);

Matrix normal_matrix(const RandomKey& key, Index rows, Index columns);

}  // namespace pathsum
