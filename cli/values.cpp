#include "values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "pathsum/files.hpp"
#include "pathsum/fit.hpp"

namespace pathsum::cli {
namespace {

constexpr std::size_t max_formula_file_bytes = std::size_t{4} << 20;

/// The first two, unless the header shows that the energy comes first.
std::string default_columns(const std::vector<std::string>& header) {
  const auto starts_with_any = [&](std::size_t c, std::string_view letters) {
    return c < header.size() && !header[c].empty() &&
           letters.find(header[c].front()) != std::string_view::npos;
  };
  return starts_with_any(0, "VvEeUu") && starts_with_any(1, "XxRrQq") ? "2,1" : "1,2";
}

std::uint64_t parse_seed(const std::string& text) {
  std::uint64_t seed = 0;
  const auto [end, code] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (code != std::errc{} || end != text.data() + text.size()) {
    throw InputError(fmt::format("--seed must be a whole number from 0 to 2^64 - 1, not '{}'.", text));
  }
  return seed;
}

}  // namespace

std::vector<std::string> split_list(const std::string& text, char separator) {
  std::vector<std::string> parts(1);
  int depth = 0;
  for (const char c : text) {
    depth += static_cast<int>(c == '(' || c == '[') - static_cast<int>(c == ')' || c == ']');
    if (c == separator && depth == 0) {
      parts.emplace_back();
    } else if (c != ' ' || !parts.back().empty()) {
      parts.back() += c;
    }
  }
  for (std::string& part : parts) part.erase(part.find_last_not_of(' ') + 1);
  return parts;
}

Values::Values(const Arguments& arguments, Terminal& terminal) : arguments_(arguments), terminal_(terminal) {
  for (const std::string& list : arguments.all("set")) {
    for (const std::string& setting : split_list(list)) {
      const std::vector<std::string> sides = split_list(setting, '=');
      if (sides.size() != 2 || sides[0].empty())
        throw InputError(fmt::format("--set takes NAME=VALUE, not '{}'.", setting));
      parameter_ranges_.erase(sides[0]);
      if (sides[1].find(':') == std::string::npos) {
        parameters_[sides[0]] = evaluate("set " + sides[0], sides[1]);
      } else if (arguments.command == "train") {
        parameter_ranges_[sides[0]] = interval("set " + sides[0], sides[1]);
      } else {
        throw InputError(
            fmt::format("Only train takes a range for a parameter; give {} one value.", sides[0]));
      }
    }
  }
}

std::complex<double> Values::evaluate(const std::string& name, const std::string& text) const {
  try {
    return evaluate_constant(text, parameters_);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--{}: {}", name, error.what()));
  }
}

double Values::real(const std::string& name, const std::string& text) const {
  const std::complex<double> value = evaluate(name, text);
  if (value.imag() != 0.0) throw InputError(fmt::format("--{} must be real, not '{}'.", name, text));
  return value.real();
}

double Values::number(const std::string& name) const { return real(name, arguments_.text(name)); }

std::vector<double> Values::numbers(const std::string& name) const {
  std::vector<double> values;
  for (const std::string& part : split_list(arguments_.text(name))) values.push_back(real(name, part));
  return values;
}

std::optional<double> Values::optional_number(const std::string& name) const {
  return arguments_.has(name) ? std::optional(number(name)) : std::nullopt;
}

std::optional<int> Values::whole_number(const std::string& name) const {
  const std::optional<double> value = optional_number(name);
  if (!value) return std::nullopt;
  if (*value != std::floor(*value) || std::abs(*value) > 2e9) {
    throw InputError(fmt::format("--{} must be a whole number below 2e9, not {:g}.", name, *value));
  }
  return static_cast<int>(*value);
}

std::string Values::one_of(const std::vector<std::string>& names) const {
  const auto is_given = [&](const std::string& name) { return arguments_.has(name); };
  if (std::ranges::count_if(names, is_given) != 1) {
    throw InputError(
        fmt::format("{} needs exactly one of --{}.", arguments_.command, fmt::join(names, ", --")));
  }
  return *std::ranges::find_if(names, is_given);
}

Interval Values::interval(const std::string& name, const std::string& text) const {
  const std::vector<std::string> ends = split_list(text, ':');
  if (ends.size() != 2 && (ends.size() != 1 || name != "time"))
    throw InputError(fmt::format("--{} takes LOW:HIGH, not '{}'.", name, text));
  const auto end = [&](const std::string& part) {
    if (part == "-inf") return -HUGE_VAL;
    return part == "inf" || part == "+inf" ? HUGE_VAL : real(name, part);
  };
  return {end(ends.front()), end(ends.back())};
}

std::vector<Interval> Values::intervals(const std::string& name) const {
  std::vector<Interval> list;
  for (const std::string& part : split_list(arguments_.text(name))) list.push_back(interval(name, part));
  return list;
}

Table Values::table(const std::string& name) const {
  Table table = Table::read(arguments_.text(name));
  if (const auto note = table.skipped()) terminal_.note(*note);
  return table;
}

Curve Values::curve() const {
  const Table read = table("table");
  const std::vector<std::string> names =
      split_list(arguments_.has("columns") ? arguments_.text("columns") : default_columns(read.header()));
  if (names.size() != 2) throw InputError("--columns takes two columns: the position and the energy.");
  const std::vector<double> pairs = read.numbers({read.column(names[0]), read.column(names[1])});
  Curve curve;
  for (std::size_t p = 0; p < pairs.size(); p += 2) {
    curve.x.push_back(pairs[p]);
    curve.value.push_back(pairs[p + 1]);
  }
  if (read.column_count() > 2 && !arguments_.has("columns")) {
    // A first column that only numbers the rows would give a plausible, wrong curve.
    const auto is_next = [](double a, double b) { return b != a + 1.0; };
    if (curve.x[0] <= 1.0 && curve.x[0] >= 0.0 &&
        std::ranges::adjacent_find(curve.x, is_next) == curve.x.end()) {
      throw InputError(
          "The table's first column looks like row numbers; name the position and the energy with "
          "--columns.");
    }
    terminal_.note(fmt::format("Taking the first two of the table's {} columns; --columns chooses others.",
                               read.column_count()));
  }
  return curve;
}

Problem Values::problem() const {
  Problem problem{.parameters = parameters_};
  const std::string source = one_of({"potential", "potential-file", "table", "potential-model"});
  if (source == "potential") problem.potential = arguments_.text(source);
  if (source == "potential-file")
    problem.potential = read_text(arguments_.text(source), max_formula_file_bytes);
  if (source == "table") problem.table = curve();
  if (source == "potential-model")
    problem.surface = std::make_shared<Regressor>(Regressor::load(arguments_.text(source)));
  if (arguments_.has("domain")) problem.domain = intervals("domain");
  if (arguments_.has("units")) problem.units = arguments_.text("units");
  if (arguments_.has("mass")) problem.mass = numbers("mass");
  problem.hbar = optional_number("hbar").value_or(problem.hbar);
  return problem;
}

Options Values::options() const {
  Options options;
  if (arguments_.has("method")) options.method = method_named(arguments_.text("method"));
  if (arguments_.has("network")) options.network = network_named(arguments_.text("network"));
  if (arguments_.has("seed")) options.seed = parse_seed(arguments_.text("seed"));
  options.tolerance = optional_number("tolerance");
  options.max_seconds = optional_number("max-seconds");
  options.threads = whole_number("threads");
  options.slices = whole_number("slices");
  options.levels = whole_number("levels").value_or(options.levels);
  options.observables = arguments_.all("observable");
  options.components = whole_number("components");
  options.latent = whole_number("latent").value_or(options.latent);
  options.neurons = whole_number("neurons");
  if (arguments_.has("recipe")) options.recipe = recipe_named(arguments_.text("recipe"));
  if (arguments_.has("device")) options.device = device_named(arguments_.text("device"));
  options.keeps_sample_paths = arguments_.has("report");
  terminal_.attach(options);
  return options;
}

}  // namespace pathsum::cli
