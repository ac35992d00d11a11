#pragma once

#include "pathsum/ranks.hpp"

namespace pathsum::cli {

/// The whole command line program; returns its exit status. `argv` ends with a null pointer.
int run(int argc, const char* const* argv);

/// The same on one of many ranks. Rank 0 speaks for all, and the others return 0.
int run(int argc, const char* const* argv, const Ranks& ranks);

}  // namespace pathsum::cli
