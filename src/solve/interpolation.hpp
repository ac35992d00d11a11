#pragma once

#include <functional>
#include <vector>

#include "potential/study.hpp"
#include "solve/potential_errors.hpp"

namespace pathsum {

/// What a table leaves open. The grid solves the problem on the spline, on another interpolant, with walls at
/// the table's ends, and with the values rounded in other ways. The differences go into every method's error
/// bars.
class InterpolationErrors final : public PotentialErrors {
 public:
  InterpolationErrors(const Curve& curve, const Study& study,
                      const std::function<std::vector<Result>(const Study&)>& solve_on_grid);

  [[nodiscard]] double leading_error(std::size_t question) const override;
  void add_to(std::size_t question, Result& result) const override;
  [[nodiscard]] std::string cause(std::size_t question) const override;

 private:
  enum Flaw : std::uint8_t { spacing, ends, rounding, flaw_count };

  struct Variant {
    Flaw flaw;
    double weight = 1.0;  ///< Of its differences.
    std::vector<Result> results;
  };

  [[nodiscard]] Eigen::Array<double, flaw_count, 1> leading_errors(std::size_t question) const;

  double per_energy_;  ///< Turns an error of the ground state's energy into a share of its density.
  std::vector<Result> spline_;
  std::vector<Variant> variants_;
};

}  // namespace pathsum
