#pragma once

#include <string_view>
#include <vector>

#include "pathsum/problem.hpp"
#include "potential/study.hpp"

namespace pathsum {

void require_positive(std::string_view name, double value);

/// One entry per coordinate, from that many or from one for all.
template <class T>
std::vector<T> per_coordinate(std::string_view name, std::vector<T> values, std::size_t dimensions);

/// x = length * u, for these masses.
Vector lengths_for(const Problem& problem, const std::vector<double>& mass, std::size_t dimensions);

System make_system(const Problem& problem);

/// Checks the input and builds the system and observables. The landscape and tolerance are left unset.
/// On a fitted surface the last observable is the chance to be outside its data.
Study make_study(const Problem& problem, const Options& options, Executor& executor);

/// Checks a point and turns it into the system's coordinates.
Ends make_ends(const System& system, const Problem& problem, const KernelPoint& point);

/// The point with one entry per coordinate.
KernelPoint spelled_out(const KernelPoint& point, std::size_t dimensions);

double default_log_tolerance(const Study& study);

}  // namespace pathsum
