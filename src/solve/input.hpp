#pragma once

#include <string_view>
#include <vector>

#include "pathsum/problem.hpp"
#include "potential/study.hpp"

namespace pathsum {

void require_positive(std::string_view name, double value);

/// One entry per coordinate, from that many or from one for all.
Vector per_coordinate(std::string_view name, const std::vector<double>& values, Index dimensions);

/// Checks the input and builds the system and observables. The landscape and tolerance are left unset.
Study make_study(const Problem& problem, const Options& options, Executor& executor);

/// Checks a point and turns it into the system's coordinates.
Ends make_ends(const System& system, const Problem& problem, const KernelPoint& point);

/// The point with one entry per coordinate.
KernelPoint spelled_out(const KernelPoint& point, Index dimensions);

double default_log_tolerance(const Study& study);

}  // namespace pathsum
