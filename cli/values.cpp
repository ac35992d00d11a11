#include "values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "pathsum/files.hpp"

namespace pathsum::cli {
namespace {

constexpr std::size_t max_formula_file_bytes = std::size_t{4} << 20;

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

Values::Values(const Arguments& arguments) : arguments_(arguments) {
  for (const std::string& list : arguments.all("set")) {
    for (const std::string& setting : split_list(list)) {
      const std::vector<std::string> sides = split_list(setting, '=');
      if (sides.size() != 2 || sides[0].empty())
        throw InputError(fmt::format("--set takes NAME=VALUE, not '{}'.", setting));
      parameters_[sides[0]] = evaluate("set " + sides[0], sides[1]);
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

Problem Values::problem() const {
  Problem problem{.parameters = parameters_};
  const std::string source = one_of({"potential", "potential-file"});
  problem.potential = source == "potential" ? arguments_.text(source)
                                            : read_text(arguments_.text(source), max_formula_file_bytes);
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
  return options;
}

}  // namespace pathsum::cli
