#pragma once

#include "fit/coverage.hpp"

namespace pathsum {

/// A bowl under all the data, in whitened coordinates. A fit that sinks below it has a hole, and is caught.
struct EnergyFloor {
  Vector centre;
  double bottom = 0.0;
  double stiffness = 0.0;
  double slack = 0.0;     ///< The squared radius of the flat middle, which holds several wells.
  double softness = 1.0;  ///< How far below the bowl a caught fit can sink.

  /// With its derivative by the squared distance from the centre.
  [[nodiscard]] ValueAndSlope height(double squared_distance) const;
};

/// The mean of the points of lowest energy.
Vector lowest_place(const Matrix& points, const Vector& energies);

/// `lowest_fit` is the fit's value at lowest_place, and `fit_error` its typical error at low energies.
EnergyFloor floor_under(const Matrix& points, const Vector& energies, double lowest_fit, double fit_error);

}  // namespace pathsum
