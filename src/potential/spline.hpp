#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "pathsum/problem.hpp"
#include "potential/potential.hpp"

namespace pathsum {

/// A tabulated curve. Beyond its ends it keeps its slope, and rises as a parabola or levels off,
/// whichever its last curvature suggests.
class SplinePotential final : public Potential {
 public:
  enum class Rule : std::uint8_t {
    cubic_spline,
    /// The quintic through the six nearest points. It differs from the spline by about the spline's error.
    local_quintic,
  };

  SplinePotential(const Curve& curve, Rule rule);

  [[nodiscard]] const PotentialTraits& traits() const override { return traits_; }
  void evaluate(const PotentialBatch& batch) const override;

  /// Sorted, and without repeated points.
  [[nodiscard]] Curve curve() const { return {x_, value_}; }
  [[nodiscard]] Interval extent() const { return {x_.front(), x_.back()}; }

 private:
  /// Value and slope.
  using Point = std::array<double, 2>;

  void find_curvatures();
  [[nodiscard]] Point on_spline(std::size_t interval, double x) const;
  [[nodiscard]] Point on_quintic(std::size_t interval, double x) const;
  [[nodiscard]] Point beyond(double x) const;

  PotentialTraits traits_{.operations = 150.0};
  Rule rule_;
  std::vector<double> x_;
  std::vector<double> value_;
  std::vector<double> curvature_;
};

}  // namespace pathsum
