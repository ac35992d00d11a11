#pragma once

#include <nlohmann/json.hpp>

#include "pathsum/result.hpp"

namespace pathsum {

/// `is_whole` includes a table's points and a surface's network; without it they are only named.
nlohmann::json problem_to_json(const Problem& problem, bool is_whole);
Problem problem_from_json(const nlohmann::json& json);

/// An infinite end is null.
nlohmann::json interval_to_json(const Interval& interval);
Interval interval_from_json(const nlohmann::json& json);

}  // namespace pathsum
