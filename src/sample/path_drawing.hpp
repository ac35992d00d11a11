#pragma once

#include "pathsum/solve.hpp"
#include "sample/estimator.hpp"

namespace pathsum {

/// Fresh paths from an estimator that has run; independent ones, unless they are annealed. Times are
/// fractions of the whole.
Paths draw_paths(const Estimator& estimator, std::size_t count, const RandomKey& key, Executor& executor);

}  // namespace pathsum
