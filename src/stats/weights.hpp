#pragma once

#include <cstdint>
#include <span>

#include "linalg/matrix.hpp"

namespace pathsum {

/// ln of the sum of exp, which may be minus infinity.
double log_sum(const Eigen::ArrayXd& logarithms);
inline double log_mean(const Eigen::ArrayXd& logarithms) {
  return log_sum(logarithms) - std::log(static_cast<double>(logarithms.size()));
}

/// Weights that add up to 1, or zeros if there are none.
Eigen::ArrayXd normalised(const Eigen::ArrayXd& log_weights);

/// Systematic resampling: evenly spaced marks along the weights, the first at `offset` in (0, 1] of a space.
void choose_ancestors(const Eigen::ArrayXd& weights, double offset, std::span<std::uint32_t> ancestors);

}  // namespace pathsum
