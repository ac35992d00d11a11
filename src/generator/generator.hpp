#pragma once

#include <vector>

#include "pathsum/result.hpp"
#include "potential/study.hpp"

namespace pathsum::generator {

std::vector<Result> kernel(const Study& study, const std::vector<Ends>& points);

/// Each temperature starts from the network of the one before.
std::vector<Result> thermo(const Study& study, const std::vector<double>& betas);

Result ground(const Study& study);

}  // namespace pathsum::generator
