#pragma once

#include "linalg/matrix.hpp"

namespace pathsum {

/// In one variable.
struct GaussianMixture {
  Eigen::ArrayXd shares;
  Eigen::ArrayXd means;
  Eigen::ArrayXd widths;
  /// If it was fitted: the mean of ln density on the values.
  double log_likelihood = 0.0;
};

/// By likelihood, which covers every value, with a prior that keeps a component from following single ones.
GaussianMixture fit_mixture(Vector values, Index components);

}  // namespace pathsum
