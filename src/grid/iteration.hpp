#pragma once

#include <optional>

#include "grid/mesh.hpp"
#include "linalg/lapack.hpp"

namespace pathsum {

/// The few lowest states of a real potential, without a matrix: Knyazev, "Toward the optimal
/// preconditioned eigensolver". The preconditioner inverts a separable approximation of H exactly.
/// `spare` further states keep near-degenerate ones apart. Unset if `accuracy` is not reached soon.
std::optional<Eigensystem<double>> iterate_levels(const Mesh& mesh, const Vector& potential, Index levels,
                                                  Index spare, double accuracy);

}  // namespace pathsum
