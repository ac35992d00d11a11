#include "report/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "report/fields.hpp"

namespace pathsum {
namespace {

std::string position(const std::vector<double>& point) {
  if (point.size() == 1) return fmt::format("{:g}", point[0]);
  constexpr std::size_t shown = 6;
  return fmt::format("({:g}{})", fmt::join(std::span(point).first(std::min(shown, point.size())), ", "),
                     point.size() > shown ? ", ..." : "");
}

std::string effort(const Result& result) {
  if (!result.grid_points.empty()) return fmt::format("{} points", fmt::join(result.grid_points, " x "));
  if (result.neurons) return fmt::format("{} oscillators", *result.neurons);
  if (!result.paths) return "";
  return fmt::format("{} paths of {} slices, {:.0f}% effective", *result.paths, result.slices.value_or(0),
                     100.0 * result.effective_fraction.value_or(0.0));
}

Comparison compare(const Problem& problem, std::span<const Result> results) {
  const Units units(problem);
  Comparison comparison{question_of(problem, results.front())};
  const auto put = [&](const std::string& label, std::size_t column, std::string text) {
    auto row = std::ranges::find(comparison.rows, label, [](const auto& cells) { return cells.front(); });
    if (row == comparison.rows.end()) row = comparison.rows.emplace(row, results.size() + 1);
    row->front() = label;
    (*row)[column + 1] = std::move(text);
  };
  for (std::size_t r = 0; r < results.size(); ++r) {
    if (results[r].method != Method::automatic) put("method", r, std::string(name_of(results[r].method)));
    for (const NamedEstimate& named : named_estimates(results[r])) {
      put(named.label, r,
          with_error(named.estimate) + unit_suffix(unit_of(units, named.dimension, results[r])));
    }
    const auto put_if_set = [&](const std::string& label, std::optional<double> value,
                                const std::string& unit) {
      if (value) put(label, r, fmt::format("{:.4g}{}", *value, unit_suffix(unit)));
    };
    if (results[r].variational_bound && results[r].point)
      put_if_set("variational free energy", -units.time_per_beta * results[r].variational_bound->value,
                 units.energy.empty() ? "" : "hbar");
    put_if_set("E_rel", results[r].relative_sum_error, "");
    put_if_set("train RMSE", results[r].train_rmse, "");
    put_if_set(results[r].train_rmse ? "test RMSE" : "surface's test RMSE", results[r].test_rmse,
               units.energy);
  }
  for (std::size_t r = 0; r < results.size(); ++r) {
    put("status", r, std::string(name_of(results[r].status)));
    if (!effort(results[r]).empty()) put("effort", r, effort(results[r]));
  }
  for (std::size_t r = 0; r < results.size(); ++r)
    put("seconds", r, fmt::format("{:.3f}", results[r].seconds));
  return comparison;
}

}  // namespace

std::string question_of(const Problem& problem, const Result& result) {
  const Units units(problem);
  if (const auto& point = result.point) {
    return fmt::format("from {} to {}{} in time {:g}{}", position(point->from), position(point->to),
                       unit_suffix(units.length), point->time, unit_suffix(units.time()));
  }
  if (!result.beta) return "";
  return fmt::format("beta {:g}{}, temperature {:g}{}", *result.beta, unit_suffix(units.beta()),
                     result.temperature.value_or(0.0), unit_suffix(units.temperature()));
}

std::vector<Comparison> compare_methods(const Report& report) {
  std::vector<Comparison> comparisons;
  const std::span<const Result> results = report.results;
  for (std::size_t first = 0, last = 0; first < results.size(); first = last) {
    const std::string question = question_of(report.problem, results[first]);
    last = first + 1;
    while (last < results.size() && results[last].method != results[first].method &&
           question_of(report.problem, results[last]) == question)
      ++last;
    comparisons.push_back(compare(report.problem, results.subspan(first, last - first)));
  }
  return comparisons;
}

}  // namespace pathsum
