#pragma once

#include <optional>
#include <vector>

#include "pathsum/result.hpp"
#include "potential/study.hpp"

namespace pathsum::grid {

inline constexpr Index max_dimensions = 3;

/// One result per question; unset where the grid that it needs is beyond the limits of size.
std::vector<std::optional<Result>> kernel(const Study& study, const std::vector<Ends>& points);
std::vector<std::optional<Result>> thermo(const Study& study, const std::vector<double>& betas);
std::optional<Result> ground(const Study& study);

/// Whether the grid for ln Z would be so large as to take a good part of a second.
bool is_hot(const Study& study, double beta);

}  // namespace pathsum::grid
