#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "pathsum/solve.hpp"

namespace pathsum {

std::string_view version();

/// Results together with what was asked.
struct Report {
  Problem problem;
  std::uint64_t seed = 0;
  std::vector<Result> results;
  std::string command;  ///< What made it, for the HTML page.
};

/// A table to read, with the methods side by side.
std::string to_text(const Report& report);
std::string to_json(const Report& report);
/// One row per result; densities are left out.
std::string to_csv(const Report& report);
/// One row per path and time.
std::string to_csv(const Paths& paths);
/// The same into a file, a few paths at a time.
void save_csv(const Paths& paths, const std::filesystem::path& file);
/// One self-contained page with plots.
std::string to_html(const Report& report);

}  // namespace pathsum
