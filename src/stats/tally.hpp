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

  /// The mean weight of a part is a term of the integral. That of a share is the share of the integral's
  /// modulus that the parts leave out, and its `paths` are weighted.
  enum class Role : std::uint8_t { part, share };

  explicit Tally(Role role = Role::part) : role_(role) {}

  void add(const WeightedSums& tile);

  [[nodiscard]] bool is_share() const { return role_ == Role::share; }
  [[nodiscard]] std::size_t tiles() const { return tiles_; }
  [[nodiscard]] const WeightedSums& total() const { return total_; }
  [[nodiscard]] const std::vector<WeightedSums>& bins() const { return bins_; }
  /// How many bins carry the sum of the squares of the bins' weights.
  [[nodiscard]] double tail_count_of_bins() const;

 private:
  Role role_;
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
/// first `count` sums. At most one stratum is a share.
Jackknifed jackknife(const std::vector<const Tally*>& strata, Index count, const Derived& derived);

/// Each stratum's share of the integral's modulus.
Eigen::ArrayXd shares_of(const std::vector<const Tally*>& strata);

/// The share of the integral that one typical path of each stratum stands for, added up.
double weight_of_one_path(const std::vector<const Tally*>& strata);

}  // namespace pathsum
