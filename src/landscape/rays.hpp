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
  /// the easier of tunnelling there and being heated there. It ends with the first to reach `limit`.
  [[nodiscard]] Vector suppression(double energy, double beta, double limit = HUGE_VAL) const;
};

struct RaySpan {
  double nearest = 0.0;
  double farthest = 0.0;
  Index samples = 128;
};

/// One ray per column of `directions`, which need not be normalised.
std::vector<Ray> cast_rays(const System& system, const Vector& origin, const Matrix& directions,
                           const RaySpan& span);

/// A particle's energy and inverse temperature, and the suppression beyond which it is of no interest.
struct Reach {
  double energy = 0.0;
  double beta = 0.0;
  double exponent = 0.0;
};

/// The same rays, but one may end a few samples beyond the particle's reach.
std::vector<Ray> cast_rays(const System& system, const Vector& origin, const Matrix& directions,
                           const RaySpan& span, const Reach& reach);

/// Both ways along every axis (2i down, 2i + 1 up), then `extra` random directions stretched by `widths`.
Matrix probing_directions(const Vector& widths, Index extra);

inline constexpr double narrowest_width = 1e-12;

/// Per coordinate, the distance at which the rise of V balances the kinetic energy of confinement to
/// it, or the thermal energy if that is larger. In a harmonic well this is the density's standard
/// deviation; unlike a curvature it also makes sense for x^4, a kink, a step and a box. The search begins at
/// `nearest`, unless that proves too far.
Vector natural_widths(const System& system, const Vector& point, double beta,
                      double nearest = narrowest_width);

Matrix normal_matrix(const RandomKey& key, Index rows, Index columns);

}  // namespace pathsum
