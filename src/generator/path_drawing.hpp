#pragma once

#include "generator/estimator.hpp"
#include "pathsum/solve.hpp"

namespace pathsum {

/// Fresh, independent paths from an estimator that has run. Times are fractions of the whole.
Paths draw_paths(const Estimator& estimator, std::size_t count, const RandomKey& key, Executor& executor);

}  // namespace pathsum
