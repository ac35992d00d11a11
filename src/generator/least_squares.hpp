#pragma once

#include "exec/executor.hpp"
#include "lanes/dense.hpp"
#include "linalg/matrix.hpp"

namespace pathsum {

/// Some rows of a Jacobian, one per parameter, and their inner products over the samples.
class JacobianBlock {
 public:
  /// With an executor, the work is shared between threads and ranks.
  JacobianBlock(Rows<const float> rows, std::size_t count, std::size_t samples, Executor* executor);

  struct Fit {
    Vector step;
    double explained = 0.0;  ///< The variance that the step takes out of the residuals.
    double freedom = 0.0;    ///< The effective number of parameters.
  };

  /// The least-squares step, with as much ridge beyond `ridge` as keeps its length within `radius`.
  [[nodiscard]] Fit fit(const float* residuals, double ridge, double radius) const;
  void subtract(const Vector& step, float* residuals) const;

 private:
  Rows<const float> rows_;
  std::size_t samples_;
  Matrix gram_;
};

PATHSUM_CARRIED_FIELDS(JacobianBlock::Fit, step, explained, freedom)

}  // namespace pathsum
