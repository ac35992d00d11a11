#pragma once

#include "generator/guide.hpp"

namespace pathsum {

/// The least-action route nearest to `guess`, at `slices` + 1 evenly spaced times.
Matrix relaxed_route(const System& system, const Matrix& guess, double beta, Index slices,
                     const Vector& frequencies);

/// Finds the routes between two ends that matter: straight, round obstacles, and by way of each well.
Strata open_strata(const System& system, const Landscape& landscape, const Ends& ends);

}  // namespace pathsum
