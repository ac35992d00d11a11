#pragma once

namespace pathsum::cli {

/// The whole command line program; returns its exit status.
int run(int argc, const char* const* argv);

}  // namespace pathsum::cli
