#pragma once

#include "arguments.hpp"

namespace pathsum::cli {

/// Adds the keys of the --problem file that the command takes and the command line has not set.
void merge_problem_file(Arguments& arguments);

}  // namespace pathsum::cli
