#pragma once

#include <optional>

#include "grid/mesh.hpp"
#include "linalg/lapack.hpp"

namespace pathsum {

struct Iteration {
  Index levels = 0;
  Index block = 0;  ///< The states beyond `levels` keep near-degenerate ones apart, and need not converge.
  double accuracy = 0.0;
};

/// The few lowest states of a real potential, without a matrix: Knyazev, "Toward the optimal
/// preconditioned eigensolver". The preconditioner inverts a separable approximation of H exactly.
/// `start` is a guess of the block, or empty. Unset if the accuracy is not reached soon.
std::optional<Eigensystem<double>> iterate_levels(const Mesh& mesh, const Vector& potential,
                                                  const Iteration& wanted, const Matrix& start);

}  // namespace pathsum
