#pragma once

#include <array>
#include <vector>

#include "fit/regressor_data.hpp"
#include "nn/tile.hpp"

namespace pathsum {

/// Evaluates a surface on one block of columns, in double precision; one thread owns it.
///   V = max(trend + network, floor) at the retracted point, plus a wall that grows with the excess,
/// with every joint rounded. Among the data V is exactly trend + network.
class SurfaceTile {
 public:
  SurfaceTile(const Regressor::Data& data, const SurfaceParts& parts);

  void place(Rows<const double> x);
  /// One of these may follow each `place`. The value or the gradient may be null.
  void energy(double* value, Rows<double> gradient);
  void outside_data(double* value, Rows<double> gradient);

 private:
  /// A function's derivatives by what it is made of, at one point.
  struct Sensitivity {
    double by_trend = 0.0;
    double by_residual = 0.0;
    double by_floor = 0.0;
    double by_excess = 0.0;
  };

  struct Terms {
    double overflow;  ///< Of the network's term beyond the largest residual.
    ValueAndSlope residual;
    ValueAndSlope floor;
    double depth;  ///< Of the fit below the floor.
  };

  [[nodiscard]] bool has_network() const { return parts_.largest_residual > 0.0; }
  [[nodiscard]] Terms terms_at(std::size_t column) const;
  void write_gradient(Rows<double> gradient);

  const Regressor::Data& data_;
  const SurfaceParts& parts_;
  Index dimensions_;
  std::vector<Placement> placements_;
  TileNetwork<double> network_;
  Buffer<double> monomials_;
  Buffer<double> by_retracted_;
  std::array<double, column_block> trend_{};
  std::array<Sensitivity, column_block> sensitivities_{};
};

}  // namespace pathsum
