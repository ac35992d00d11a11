#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fit/coverage.hpp"
#include "fit/energy_floor.hpp"
#include "fit/polynomial.hpp"
#include "fit/test_rows.hpp"
#include "nn/network.hpp"
#include "pathsum/fit.hpp"

namespace pathsum {

/// A column's values are shift + scale * (a number of order one).
struct Scaling {
  std::vector<double> shift;
  std::vector<double> scale;
};

/// What a surface adds to its network, which sees whitened coordinates and learns what the trend leaves.
struct SurfaceParts {
  Coverage coverage;
  Polynomial trend;
  /// The network's term is followed up to this size, and levels off at twice that. With 0 there is none.
  double largest_residual = 0.0;
  EnergyFloor floor;
  double wall_height = 0.0;
  TestRows test_rows;
};

struct Regressor::Data {
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  FitOptions options;  ///< With every size set.
  Scaling inputs;      ///< A surface has its own coordinates instead.
  Scaling outputs;
  std::vector<double> parameters;
  std::optional<SurfaceParts> surface;
  Result training;

  [[nodiscard]] Architecture architecture() const;
};

/// Row after row, in and out.
std::vector<double> predict_rows(const Regressor::Data& data, std::span<const double> inputs,
                                 Executor& executor);

}  // namespace pathsum
