#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pathsum/problem.hpp"

namespace pathsum {

inline constexpr std::size_t max_formula_bytes = std::size_t{4} << 20;
inline constexpr int max_formula_nesting = 200;

/// A formula as written. Chains of + and of * are flat, so depth is bounded by the nesting limit.
struct Syntax {
  enum class Kind : std::uint8_t { number, name, subscript, call, sum, product, power, negation };

  Kind kind = Kind::number;
  bool inverted = false;  ///< Subtracted from its sum, or dividing its product.
  std::size_t offset = 0;
  double number = 0.0;
  std::string_view name;  ///< Points into the formula's text.
  std::vector<Syntax> operands;
};

Syntax parse_formula(std::string_view text);

/// "<problem> at column 7 of the formula<advice>.", with the line too if the text has several.
InputError formula_error(std::string_view text, std::size_t offset, std::string_view problem,
                         std::string_view advice = "");

}  // namespace pathsum
