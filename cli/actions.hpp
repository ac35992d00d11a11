#pragma once

#include <functional>
#include <string>

#include "pathsum/report.hpp"
#include "values.hpp"

namespace pathsum::cli {

struct Outcome {
  Report report;
  /// What --output gets, if not the results.
  std::function<std::string()> output;
};

/// Carries out the command, and saves its model if it makes one.
Outcome act(const Values& values);

}  // namespace pathsum::cli
