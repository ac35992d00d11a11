#pragma once

#include <vector>

#include "pathsum/solve.hpp"
#include "potential/study.hpp"

namespace pathsum::generator {

std::vector<Result> kernel(const Study& study, const std::vector<Ends>& points);

/// Each temperature starts from the network of the one before.
std::vector<Result> thermo(const Study& study, const std::vector<double>& betas);

Result ground(const Study& study);

/// Times are fractions of the whole.
Paths paths(const Study& study, const Ends& ends, std::size_t count);

}  // namespace pathsum::generator
