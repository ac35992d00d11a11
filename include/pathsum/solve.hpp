#pragma once

#include <vector>

#include "pathsum/options.hpp"
#include "pathsum/problem.hpp"
#include "pathsum/result.hpp"

namespace pathsum {

// Each returns one result per question and method, in the order asked, and throws InputError for bad
// input or a quantity that does not exist.

/// The propagator <to| exp(-time H / hbar) |from>.
std::vector<Result> kernel(const Problem& problem, const std::vector<KernelPoint>& points,
                           const Options& options = {});

/// Z = Tr exp(-beta H), and what follows from it.
std::vector<Result> thermo(const Problem& problem, const std::vector<double>& betas,
                           const Options& options = {});

/// The lowest level; for a complex potential, that of lowest real part.
std::vector<Result> ground(const Problem& problem, const Options& options = {});

/// How many coordinates the problem has.
std::size_t dimensions(const Problem& problem);

}  // namespace pathsum
