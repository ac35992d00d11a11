#pragma once

#include <vector>

#include "pathsum/problem.hpp"

namespace pathsum {

/// For each point of a sorted curve, the standard deviation of its value from being written with few digits.
/// That is what its last digit and its position's allow, unless its neighbours show it to be more exact: 0.25
/// may be all of a number. Empty if every point is exact to double precision.
std::vector<double> rounding_of(const Curve& curve);

}  // namespace pathsum
