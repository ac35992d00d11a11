#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "pathsum/files.hpp"
#include "pathsum/report.hpp"
#include "pathsum/table.hpp"
#include "report/fields.hpp"

namespace pathsum {
namespace {

using Row = std::vector<std::pair<std::string, std::string>>;

void add_position(Row& row, std::string_view name, const std::vector<double>& point) {
  for (std::size_t i = 0; i < point.size(); ++i) {
    row.emplace_back(point.size() == 1 ? std::string(name) : fmt::format("{}{}", name, i + 1),
                     fmt::to_string(point[i]));
  }
}

Row row_of(const Problem& problem, const Result& result) {
  Row row{{"method", std::string(name_of(result.method))}, {"status", std::string(name_of(result.status))}};
  if (result.point) {
    add_position(row, "from", result.point->from);
    add_position(row, "to", result.point->to);
    row.emplace_back("time", fmt::to_string(result.point->time));
  }
  if (result.beta) row.emplace_back("beta", fmt::to_string(*result.beta));
  if (result.temperature) row.emplace_back("temperature", fmt::to_string(*result.temperature));
  for (const auto& [key, label, estimate, dimension] : named_estimates(result)) {
    row.emplace_back(key, fmt::to_string(estimate.value));
    if (estimate.imag) row.emplace_back(key + "_imag", fmt::to_string(*estimate.imag));
    row.emplace_back(key + "_error", fmt::to_string(estimate.error()));
  }
  if (result.train_rmse) row.emplace_back("train_rmse", fmt::to_string(*result.train_rmse));
  if (result.test_rmse) row.emplace_back("test_rmse", fmt::to_string(*result.test_rmse));
  if (!problem.units.empty()) row.emplace_back("units", csv_cell(problem.units));
  return row;
}

std::string header_of(const Paths& paths) {
  std::string text = paths.phases.empty() ? "path,time,log_weight" : "path,time,log_weight,phase";
  for (std::size_t i = 0; i < paths.dimensions; ++i)
    text += paths.dimensions == 1 ? ",x" : fmt::format(",x{}", i + 1);
  return text + "\n";
}

std::string rows_of(const Paths& paths, std::size_t p) {
  const std::string weight = paths.phases.empty()
                                 ? fmt::to_string(paths.log_weights[p])
                                 : fmt::format("{},{}", paths.log_weights[p], paths.phases[p]);
  const double* position = &paths.positions[p * paths.times.size() * paths.dimensions];
  std::string text;
  for (const double time : paths.times) {
    fmt::format_to(std::back_inserter(text), "{},{:.15g},{},{:.12g}\n", p + 1, time, weight,
                   fmt::join(position, position + paths.dimensions, ","));
    position += paths.dimensions;
  }
  return text;
}

}  // namespace

std::string to_csv(const Report& report) {
  std::vector<std::string> columns;
  std::string header;
  // A column may first appear in a later row, so each line keeps its number of cells.
  std::vector<std::pair<std::string, std::size_t>> lines;
  for (const Result& result : report.results) {
    std::vector<std::string> cells(columns.size());
    for (auto& [key, cell] : row_of(report.problem, result)) {
      const auto column = static_cast<std::size_t>(std::ranges::find(columns, key) - columns.begin());
      if (column == columns.size()) {
        header += (columns.empty() ? "" : ",") + csv_cell(key);
        columns.push_back(key);
        cells.emplace_back();
      }
      cells[column] = std::move(cell);
    }
    lines.emplace_back(fmt::to_string(fmt::join(cells, ",")), cells.size());
  }
  std::string text = header + "\n";
  for (const auto& [line, cells] : lines) text.append(line).append(columns.size() - cells, ',') += '\n';
  return text;
}

std::string to_csv(const Paths& paths) {
  std::string text = header_of(paths);
  for (std::size_t p = 0; p < paths.log_weights.size(); ++p) text += rows_of(paths, p);
  return text;
}

void save_csv(const Paths& paths, const std::filesystem::path& file) {
  std::size_t pieces = 0;
  write_atomically(file, [&] {
    if (pieces++ == 0) return header_of(paths);
    return pieces - 2 < paths.log_weights.size() ? rows_of(paths, pieces - 2) : std::string();
  });
}

}  // namespace pathsum
