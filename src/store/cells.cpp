#include "store/cells.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace pathsum {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t'; }

std::optional<double> parse_plain(std::string_view text) {
  double value = 0.0;
  const auto [end, code] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (code != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view unbreakable_space = "\u00A0";
  while (!text.empty() && (is_blank(text.front()) || text.starts_with(unbreakable_space)))
    text.remove_prefix(is_blank(text.front()) ? 1 : 2);
  while (!text.empty() && (is_blank(text.back()) || text.ends_with(unbreakable_space)))
    text.remove_suffix(is_blank(text.back()) ? 1 : 2);
  return text;
}

bool starts_spreadsheet_error(std::string_view text) {
  constexpr std::array errors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"};
  return text.starts_with('#') &&
         std::ranges::any_of(errors, [&](const char* error) { return text.starts_with(error); });
}

void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  const auto separates = [&](char c) { return c == separator || (separator == ' ' && c == '\t'); };
  const auto opens_comment = [&](std::size_t at) {
    return line[at] == '#' && !starts_spreadsheet_error(line.substr(at));
  };
  for (std::size_t at = 0; at < line.size(); ++at) {
    while (at < line.size() && is_blank(line[at]) && (separator == ' ' || line[at] != separator)) ++at;
    if (at == line.size() || (separator == ' ' && opens_comment(at))) break;
    const std::size_t first = at;
    const bool is_quoted = line[at] == '"';
    bool is_inside = false;
    for (; at < line.size() && (is_inside || !separates(line[at])); ++at) {
      if (is_quoted && line[at] == '"') is_inside = !is_inside;
      if (!is_inside && at > first && opens_comment(at) && is_blank(line[at - 1]))
        line = line.substr(0, at--);
    }
    const std::string_view cell = trimmed(line.substr(first, at - first));
    cells.push_back(
        is_quoted && cell.size() > 1 && cell.back() == '"' ? trimmed(cell.substr(1, cell.size() - 2)) : cell);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

std::optional<double> parse_number(std::string_view cell) {
  if (const std::optional<double> value = parse_plain(cell)) return value;
  constexpr std::string_view typeset_minus = "\u2212";
  const bool is_negative = cell.starts_with(typeset_minus);
  const bool has_sign = is_negative || cell.starts_with('+');
  if (has_sign) cell.remove_prefix(is_negative ? typeset_minus.size() : 1);
  std::array<char, 64> plain{};
  if (cell.size() > plain.size() || (has_sign && cell.starts_with('-'))) return std::nullopt;
  std::ranges::transform(cell, plain.begin(),
                         [](char c) { return c == ',' ? '.' : (c == 'D' || c == 'd' ? 'e' : c); });
  const std::optional<double> value = parse_plain({plain.data(), cell.size()});
  return value && is_negative ? -*value : value;
}

}  // namespace pathsum
