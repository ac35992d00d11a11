#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "report/figures.hpp"
#include "report/summary.hpp"

namespace pathsum {
namespace {

constexpr std::size_t max_tables = 50;
constexpr std::size_t max_formula_shown = 2000;

constexpr std::string_view head = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>pathsum report</title><style>
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 1100px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.5em } h2 { font-size: 1.15em; margin-top: 1.8em }
pre { background: #f4f4f7; padding: .7em 1em; border-radius: 6px; white-space: pre-wrap; overflow-wrap: anywhere }
.table { overflow-x: auto } table { border-collapse: collapse; margin-bottom: 1.2em; font-variant-numeric: tabular-nums }
caption { text-align: left; font-weight: 600 } th { font-weight: 400; color: #666 }
th, td { text-align: left; padding: .2em 1.6em .2em 0; border-bottom: 1px solid #e8e8ec }
.warning { border-left: 4px solid #d55e00; background: #fdf3ec; padding: .5em 1em }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)); gap: 1.5em }
figure { margin: 0 } figcaption { font-weight: 600 } footer { color: #666; margin: 2em 0 }
</style></head><body>
<h1>pathsum report</h1>
)";

std::string describe(const Problem& problem) {
  std::string text;
  if (!problem.potential.empty()) {
    text = "V = " + problem.potential.substr(0, max_formula_shown) +
           (problem.potential.size() > max_formula_shown ? " ..." : "");
  }
  if (problem.table) text = fmt::format("V is a spline through {} points", problem.table->x.size());
  if (problem.surface) text = "V is a fitted network";
  if (problem.callback) text = "V is a callback";
  if (text.empty()) return text;
  text.erase(text.find_last_not_of("\r\n") + 1);
  for (const auto& [name, value] : problem.parameters) {
    text += fmt::format("\n{} = {:g}{}", name, value.real(),
                        value.imag() == 0.0 ? "" : fmt::format(" {:+g}i", value.imag()));
  }
  text += fmt::format("\nmass = {:g}\n", fmt::join(problem.mass, ", "));
  text += problem.units.empty() ? fmt::format("hbar = {:g}", problem.hbar) : "units: " + problem.units;
  for (const Interval& walls : problem.domain)
    text += fmt::format("\nwalls at {:g} and {:g}", walls.low, walls.high);
  return text;
}

std::string table_of(const Comparison& comparison) {
  std::string html =
      fmt::format("<div class=\"table\"><table><caption>{}</caption>\n", escaped_html(comparison.question));
  for (const std::vector<std::string>& row : comparison.rows) {
    html += fmt::format("<tr><th>{}</th>", escaped_html(row.front()));
    for (std::size_t c = 1; c < row.size(); ++c) {
      std::string cell = escaped_html(row[c]);
      if (const std::size_t at = cell.find("+-"); at != std::string::npos) cell.replace(at, 2, "&plusmn;");
      html += fmt::format("<td>{}</td>", cell);
    }
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

}  // namespace

std::string to_html(const Report& report) {
  std::string html(head);
  if (const std::string problem = describe(report.problem); !problem.empty())
    html += fmt::format("<pre>{}</pre>\n", escaped_html(problem));
  std::set<std::string> warnings;
  for (const Result& result : report.results) warnings.insert(result.warnings.begin(), result.warnings.end());
  for (const std::string& warning : warnings)
    html += fmt::format("<p class=\"warning\">{}</p>\n", escaped_html(warning));

  const std::vector<Comparison> comparisons = compare_methods(report);
  if (comparisons.size() == 1) html += table_of(comparisons[0]);
  html += "<div class=\"figures\">\n";
  for (const Plot& plot : figures_of(report)) {
    const std::string svg = to_svg(plot);
    if (!svg.empty())
      html += fmt::format("<figure><figcaption>{}</figcaption>{}</figure>\n", escaped_html(plot.title), svg);
  }
  html += "</div>\n";
  if (comparisons.size() > 1) {
    html += "<h2>Results</h2>\n";
    for (std::size_t c = 0; c < std::min(comparisons.size(), max_tables); ++c)
      html += table_of(comparisons[c]);
    if (comparisons.size() > max_tables)
      html += fmt::format("<p>{} more are left out; --output writes them all.</p>\n",
                          comparisons.size() - max_tables);
  }
  if (!report.command.empty())
    html += fmt::format("<h2>Command</h2>\n<pre>{}</pre>\n", escaped_html(report.command));
  return html + fmt::format(
                    "<footer>pathsum {}, seed {}. An error bar is one standard deviation, all sources "
                    "together.</footer>\n</body></html>\n",
                    version(), report.seed);
}

}  // namespace pathsum
