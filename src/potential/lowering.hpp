#pragma once

#include <set>
#include <string>
#include <string_view>

#include "pathsum/problem.hpp"
#include "potential/complex_terms.hpp"

namespace pathsum {

inline constexpr std::size_t max_dimensions = 1024;
inline constexpr std::size_t max_expanded_size = 2'000'000;

/// A formula with its sums written out and its names resolved.
struct LoweredFormula {
  Graph graph;
  ComplexTerm value;
  std::size_t dimensions = 0;  ///< The highest coordinate named.
  std::set<std::string> parameters_used;
};

LoweredFormula lower_formula(std::string_view text, const Parameters& parameters);

}  // namespace pathsum
