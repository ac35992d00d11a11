#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "pathsum/report.hpp"
#include "report/fields.hpp"
#include "report/summary.hpp"

namespace pathsum {
namespace {

using Cells = std::vector<std::vector<std::string>>;

std::string aligned(const Cells& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t c = 0; c < row.size(); ++c) widths[c] = std::max(widths[c], row[c].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t c = 0; c < row.size(); ++c)
      text.append(row[c]).append(widths[c] - row[c].size() + 3, ' ');
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

/// A long list of kernels reads better with one line each.
std::string kernel_list(const Report& report) {
  const Units units(report.problem);
  Cells rows{{"point", "method", "ln K", "K", "status"}};
  for (const Result& result : report.results) {
    rows.push_back({question_of(report.problem, result), std::string(name_of(result.method)),
                    result.log_kernel ? with_error(*result.log_kernel) : "",
                    result.kernel
                        ? with_error(*result.kernel) + unit_suffix(unit_of(units, Dimension::density, result))
                        : "",
                    std::string(name_of(result.status))});
  }
  return aligned(rows);
}

}  // namespace

std::string to_text(const Report& report) {
  if (report.results.size() > 3 && report.results.front().point) return kernel_list(report);
  std::vector<std::string> blocks;
  for (const Comparison& comparison : compare_methods(report)) {
    blocks.push_back((comparison.question.empty() ? "" : comparison.question + "\n") +
                     aligned(comparison.rows));
  }
  return fmt::to_string(fmt::join(blocks, "\n"));
}

}  // namespace pathsum
