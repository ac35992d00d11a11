#pragma once

#include <functional>
#include <vector>

#include "pathsum/result.hpp"
#include "potential/study.hpp"

namespace pathsum {

/// What a table leaves open. The grid solves the problem three times: on the spline, on another
/// interpolant, and with walls at the table's ends. The differences go into every method's error bars.
class InterpolationErrors {
 public:
  InterpolationErrors(const Curve& curve, const Study& study,
                      const std::function<std::vector<Result>(const Study&)>& solve_on_grid);

  /// What is left of the tolerance for the method's own error.
  [[nodiscard]] double tolerance_left() const;

  /// Returns whether the table suffices for the tolerance; if not, the result is marked.
  bool add_to(std::size_t question, Result& result) const;

 private:
  [[nodiscard]] double leading_change(const std::vector<Result>& variant, std::size_t question) const;

  double tolerance_;
  std::vector<Result> spline_;
  std::vector<Result> other_rule_;
  std::vector<Result> walled_;
};

}  // namespace pathsum
