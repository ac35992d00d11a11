#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "linalg/matrix.hpp"

namespace pathsum {

/// Weighted sums over some paths, all divided by exp(log_scale).
struct WeightedSums {
  double log_scale = -HUGE_VAL;
  double paths = 0.0;
  ComplexVector sums;   ///< Entry 0 is the sum of the weights.
  double moduli = 0.0;  ///< The sum of |w|, and below of its second and fourth powers.
  double squares = 0.0;
  double fourths = 0.0;

  void add(const WeightedSums& other);
};

/// Tiles dealt round-robin into a fixed number of bins, so memory does not grow with the paths.
/// Tiles are independent of each other; the paths within one need not be.
class Tally {
 public:
  static constexpr std::size_t max_bins = 128;

  void add(const WeightedSums& tile);

  [[nodiscard]] std::size_t tiles() const { return tiles_; }
  [[nodiscard]] const WeightedSums& total() const { return total_; }
  [[nodiscard]] const std::vector<WeightedSums>& bins() const { return bins_; }

 private:
  std::vector<WeightedSums> bins_;
  WeightedSums total_;
  std::size_t tiles_ = 0;
};

struct Jackknifed {
  ComplexVector values;
  /// One column per stratum: its share of each value's variance.
  Matrix variances;

  [[nodiscard]] double error(Index i) const { return std::sqrt(variances.row(i).sum()); }
};

/// Maps weighted means to the quantities of interest. Entry 0 of the means is instead the logarithm
/// of the mean weight, summed over strata.
using Derived = std::function<ComplexVector(const ComplexVector& means)>;

/// Leave-one-bin-out errors for any smooth function of the means of independent strata. It uses the
/// first `count` sums.
Jackknifed jackknife(const std::vector<const Tally*>& strata, Index count, const Derived& derived);

}  // namespace pathsum
