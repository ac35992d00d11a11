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

/// Paths between two ends, with weights. They are independent unless they had to be annealed.
struct Paths {
  std::size_t dimensions = 1;
  std::vector<double> times;  ///< End points included.
  /// Their mean exponential estimates K; minus infinity for a path through a wall.
  std::vector<double> log_weights;
  std::vector<double> phases;     ///< Empty for a real potential.
  std::vector<double> positions;  ///< [path][time][coordinate]
  Result result;                  ///< K, from the generator that drew them.
};

Paths paths(const Problem& problem, const KernelPoint& point, std::size_t count, const Options& options = {});

/// 1 / (k_B temperature), with the temperature in kelvin if the problem has units.
double beta_of(const Problem& problem, double temperature);

/// How many coordinates the problem has.
std::size_t dimensions(const Problem& problem);

}  // namespace pathsum
