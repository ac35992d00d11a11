#pragma once

#include <memory>
#include <string>

#include "linalg/matrix.hpp"
#include "potential/potential.hpp"

namespace pathsum {

/// The problem in the coordinates u = x sqrt(m) / hbar, where H = p^2 / 2 + V and time is beta.
/// Every method works in these. A matrix of points holds one point per column.
struct System {
  std::shared_ptr<const Potential> potential;
  Vector length;  ///< x = length * u
  Vector low;     ///< Hard walls in u; infinite where there is none.
  Vector high;
  /// Makes `values` and `slopes` see Re V + |Im V|, since a growing imaginary part confines too.
  bool imaginary_part_confines = false;

  struct Slopes {
    Vector value;
    Matrix gradient;
  };

  [[nodiscard]] Index dimensions() const { return length.size(); }
  [[nodiscard]] const PotentialTraits& traits() const { return potential->traits(); }
  [[nodiscard]] bool has_walls() const;
  [[nodiscard]] Matrix clamped(Matrix points) const;
  /// ln of the factor that turns a density in u into one in x.
  [[nodiscard]] double log_density_factor() const { return -length.array().log().sum(); }

  /// The real part of V.
  [[nodiscard]] Vector values(const Matrix& points) const;
  /// At origin + distances(k, j) directions.col(j).
  [[nodiscard]] Matrix values_along(const Vector& origin, const Matrix& directions,
                                    const Matrix& distances) const;
  /// At `point` with its coordinate i replaced by coordinates(k, i).
  [[nodiscard]] Matrix values_on_axes(const Vector& point, const Matrix& coordinates) const;
  [[nodiscard]] Slopes slopes(const Matrix& points) const;
  /// From central differences of the gradient over `steps`, one per coordinate.
  [[nodiscard]] Matrix hessian(const Vector& point, const Vector& steps) const;

  /// Any function of x, at points given in u.
  [[nodiscard]] ComplexVector evaluate(const Potential& function, const Matrix& points) const;

  /// "x = 1.5" or "x = (1.5, 0, ...)", for messages.
  [[nodiscard]] std::string describe(const Vector& point) const;
};

}  // namespace pathsum
