#include "problem_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "option_table.hpp"
#include "pathsum/files.hpp"
#include "pathsum/problem.hpp"

namespace pathsum::cli {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{8} << 20;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      diagonal = std::exchange(
          row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

const OptionSpec& spec_for(std::string_view key, const std::string& path) {
  std::string name(key.substr(0, 100));
  std::ranges::transform(name, name.begin(),
                         [](unsigned char c) { return c == '_' ? '-' : static_cast<char>(std::tolower(c)); });
  const OptionSpec& nearest = *std::ranges::min_element(
      option_table(), {}, [&](const OptionSpec& spec) { return edit_distance(name, spec.name); });
  if (nearest.name == name && name != "problem") return nearest;
  throw InputError(fmt::format("'{}' has an unknown key '{}'; did you mean '{}'?", path, key, nearest.name));
}

/// A value as it would be typed. A list's entries are joined by commas, and a pair within one by a colon.
std::string as_typed(const toml::node& node, std::string_view key, std::string_view separator) {
  if (const toml::array* list = node.as_array()) {
    std::vector<std::string> parts;
    for (const toml::node& entry : *list) parts.push_back(as_typed(entry, key, ":"));
    return fmt::to_string(fmt::join(parts, separator));
  }
  if (node.is_string()) return node.value_or(std::string());
  if (node.is_integer()) return fmt::to_string(node.value_or(std::int64_t{0}));
  if (node.is_floating_point()) return fmt::to_string(node.value_or(0.0));
  throw InputError(fmt::format("The key '{}' takes text, a number or a list of them.", key));
}

std::vector<std::string> values_of(const toml::node& node, const OptionSpec& spec,
                                   const std::filesystem::path& folder) {
  std::vector<std::string> values;
  const toml::array* list = node.as_array();
  if (spec.name == "set" && node.is_table()) {
    for (const auto& [name, value] : *node.as_table())
      values.push_back(fmt::format("{}={}", name.str(), as_typed(value, spec.name, ":")));
  } else if (spec.name == "observable" && list != nullptr) {
    for (const toml::node& entry : *list) values.push_back(as_typed(entry, spec.name, ","));
  } else if (spec.value.starts_with("FILE")) {
    values.push_back((folder / as_typed(node, spec.name, ",")).string());
  } else {
    const bool takes_interval = spec.value == "LOW:HIGH" || spec.name == "time";
    const bool is_one_pair = takes_interval && list != nullptr && list->size() == 2 &&
                             as_typed(node, spec.name, ",").find(':') == std::string::npos;
    values.push_back(as_typed(node, spec.name, is_one_pair ? ":" : ","));
  }
  return values;
}

/// Whether the command line has this option, or one that takes its place.
bool is_overridden(const Arguments& typed, const std::string& name) {
  const std::vector<std::vector<std::string>> alternatives{
      {"potential", "potential-file", "table", "potential-model", "model"},
      {"beta", "temperature"},
      {"points", "from"},
      {"points", "to"},
      {"points", "time"}};
  return typed.has(name) || std::ranges::any_of(alternatives, [&](const std::vector<std::string>& group) {
           return std::ranges::count(group, name) > 0 &&
                  std::ranges::any_of(group, [&](const std::string& other) { return typed.has(other); });
         });
}

}  // namespace

void merge_problem_file(Arguments& arguments) {
  const Arguments typed = arguments;
  const std::string& path = typed.text("problem");
  toml::table keys;
  try {
    keys = toml::parse(read_text(path, max_file_bytes));
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("'{}' is not valid TOML at line {}, column {}: {}.", path,
                                 error.source().begin.line, error.source().begin.column,
                                 error.description()));
  }
  for (const auto& [key, node] : keys) {
    const OptionSpec& spec = spec_for(key.str(), path);
    const std::string name(spec.name);
    if (spec.commands.find(typed.command) == std::string_view::npos ||
        (name != "set" && is_overridden(typed, name)))
      continue;
    if (spec.value.empty()) {
      if (!node.is_boolean()) throw InputError(fmt::format("The key '{}' takes true or false.", name));
      if (node.value_or(false)) arguments.set(name, {"true"});
      continue;
    }
    std::vector<std::string> values = values_of(node, spec, std::filesystem::path(path).parent_path());
    std::ranges::copy(typed.all(name), std::back_inserter(values));
    if (!values.empty()) arguments.set(name, values);
  }
}

}  // namespace pathsum::cli
