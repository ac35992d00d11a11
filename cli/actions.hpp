#pragma once

#include <functional>
#include <string>

#include "pathsum/report.hpp"
#include "values.hpp"

namespace pathsum::cli {

struct Outcome {
  Report report;
  /// Writes the file named by --output, if that gets something other than the results.
  std::function<void(const std::string&)> write_output;
};

/// Carries out the command, and saves its model if it makes one.
Outcome act(const Values& values);

}  // namespace pathsum::cli
