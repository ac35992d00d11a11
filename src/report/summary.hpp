#pragma once

#include <string>
#include <vector>

#include "pathsum/report.hpp"

namespace pathsum {

/// One question's answers as text: a row per quantity, headed by its label, and a column per method.
struct Comparison {
  std::string question;
  std::vector<std::vector<std::string>> rows;
};

std::string question_of(const Problem& problem, const Result& result);
std::vector<Comparison> compare_methods(const Report& report);

}  // namespace pathsum
