#include "pathsum/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>
#include <span>

#include "pathsum/files.hpp"
#include "store/cells.hpp"

namespace pathsum {
namespace {

constexpr std::size_t max_table_bytes = std::size_t{1} << 30;
constexpr std::size_t lines_sampled = 64;
constexpr std::string_view comment_marks = "#%!/";

bool is_comment(std::string_view line) {
  line = trimmed(line);
  return comment_marks.find(line.front()) != std::string_view::npos && !starts_spreadsheet_error(line);
}

bool is_number(std::string_view cell) { return parse_number(cell).has_value(); }

/// Whether the text starts as a number does, or as a spreadsheet's failure to give one.
bool resembles_number(std::string_view text) {
  const std::size_t first = text.find_first_not_of("+-.");
  return first <= 2 &&
         (std::isdigit(static_cast<unsigned char>(text[first])) != 0 || starts_spreadsheet_error(text));
}

bool equals_in_any_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

/// Whether a cell belongs in a row of units, which tables often have below their header.
bool is_unit(std::string_view cell) {
  constexpr std::array units{"",         "-",      "a.u.", "au",     "hartree",  "Eh", "eV",   "meV",
                             "cm-1",     "cm^-1",  "1/cm", "kJ/mol", "kcal/mol", "K",  "bohr", "a0",
                             "angstrom", "\u00C5", "nm",   "pm",     "fs",       "ps"};
  return cell.starts_with('(') || cell.starts_with('[') ||
         std::ranges::any_of(units, [&](const char* unit) { return equals_in_any_case(cell, unit); });
}

/// The separator that leaves the fewest cells which mix digits with other separators. Ties go to the
/// one with most numbers; "1,5;2,5" is thus two numbers and "1,5,2" three.
char choose_separator(const std::vector<std::string_view>& sample) {
  std::vector<std::string_view> cells;
  char best = ' ';
  std::pair<long, long> best_score{-1, -1};
  for (const char separator : {';', '\t', ',', ' ', '|'}) {
    std::pair<long, long> score{0, 0};
    for (const std::string_view line : sample) {
      split_cells(line, separator, cells);
      for (const std::string_view cell : cells) {
        if (!is_number(cell) || (cells.size() == 1 && cell.find(',') != std::string_view::npos)) continue;
        score.first += std::ranges::count_if(cell, [](char c) { return c >= '0' && c <= '9'; });
        score.second += cell.back() == ',' ? -1 : 1;
      }
    }
    if (score > best_score) {
      best_score = score;
      best = separator;
    }
  }
  return best;
}

/// Whether the comma could as well separate thousands, as in 1,234.
bool groups_thousands(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const std::size_t comma = cell.find(',');
  return comma >= 1 && comma <= 3 && cell.size() == comma + 4 && cell.front() != '0';
}

}  // namespace

Table::Table(std::string text, std::string name)
    : text_(std::make_shared<const std::string>(std::move(text))), name_(std::move(name)) {
  std::vector<Line> lines;
  std::size_t number = 0;
  const char ending = text_->find('\n') == std::string::npos ? '\r' : '\n';
  for (std::string_view rest = *text_; !rest.empty();) {
    const std::size_t end = std::min(rest.find(ending), rest.size());
    std::string_view line = rest.substr(0, end);
    rest.remove_prefix(std::min(end + 1, rest.size()));
    ++number;
    while (line.ends_with('\r')) line.remove_suffix(1);
    if (trimmed(line).find_first_not_of(" \t,;|\"\x1a") != std::string_view::npos)
      lines.push_back({line, number});
  }
  std::vector<std::string_view> sample;
  for (std::size_t l = 0; l < lines.size(); l += 1 + lines.size() / lines_sampled) {
    if (!is_comment(lines[l].text)) sample.push_back(lines[l].text);
  }
  separator_ = choose_separator(sample);
  find_data(lines);
  if (rows_.empty()) throw InputError(fmt::format("'{}' has no rows of numbers.", name_));
}

Table Table::read(const std::filesystem::path& path) {
  return {read_text(path, max_table_bytes), path.string()};
}

void Table::find_data(const std::vector<Line>& lines) {
  // The commonest shape of a line with numbers: how many cells, and which is the first number.
  std::vector<std::string_view> cells;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> shapes;
  for (std::size_t l = 0; l < lines.size(); l += 1 + lines.size() / (4 * lines_sampled)) {
    split_cells(lines[l].text, separator_, cells);
    const auto first = static_cast<std::size_t>(std::ranges::find_if(cells, is_number) - cells.begin());
    // Later lines win a tie, as titles come first.
    if (first < cells.size() && !is_comment(lines[l].text))
      shapes[{cells.size(), first}] += lines.size() + l / 2;
  }
  if (shapes.empty()) return;
  const auto [count, first_number] =
      std::ranges::max_element(shapes, {}, [](const auto& shape) { return shape.second; })->first;
  column_count_ = count;

  std::optional<std::size_t> header_line;
  bool follows_header = false;
  auto line = lines.begin();
  for (; line != lines.end(); ++line) {
    const bool is_remark = is_comment(line->text);
    const std::size_t start = is_remark ? line->text.find_first_not_of(" \t#%!/") : 0;
    split_cells(line->text.substr(std::min(start, line->text.size())), separator_, cells);
    const bool fits = cells.size() == count || (cells.size() > 1 && cells.size() <= header_.size());
    // A damaged first row must be refused as any other is, and not become the header.
    const std::string_view lead = first_number < cells.size() ? cells[first_number] : "none";
    const bool starts_data = lead.empty() || is_number(lead) || resembles_number(lead) ||
                             (follows_header && cells.size() == count && separator_ != ' ');
    if (!is_remark && fits && starts_data && std::ranges::any_of(cells, is_number)) break;
    const bool can_be_header = cells.size() >= count && (cells.size() == count || separator_ != ' ') &&
                               !std::ranges::all_of(cells, is_number) && !(is_remark && header_line) &&
                               (header_.empty() || !std::ranges::all_of(cells, is_unit));
    if (can_be_header) {
      if (header_line) skipped_lines_.push_back(*header_line);
      header_line = is_remark ? std::nullopt : std::optional(line->number);
      header_.assign(cells.begin(), cells.end());
    } else if (!is_remark) {
      skipped_lines_.push_back(line->number);
    }
    if (!is_remark) follows_header = can_be_header;
  }
  // Numbers in the header may mean that it is a row after all, so the user is told.
  if (header_line && std::ranges::any_of(header_, is_number)) skipped_lines_.push_back(*header_line);

  const auto is_row = [&](std::string_view text) {
    if (resembles_number(trimmed(text))) return true;
    split_cells(text, separator_, cells);
    return std::ranges::any_of(cells, is_number);
  };
  rows_.reserve(lines.end() - line);
  for (; line != lines.end(); ++line) {
    if (is_comment(line->text)) continue;
    if (is_row(line->text)) {
      rows_.push_back(*line);
    } else {
      skipped_lines_.push_back(line->number);
    }
  }
  std::ranges::sort(skipped_lines_);
  column_count_ = std::max(column_count_, header_.size());
}

std::optional<std::string> Table::skipped() const {
  if (skipped_lines_.empty()) return std::nullopt;
  constexpr std::size_t listed = 12;
  const std::size_t count = skipped_lines_.size();
  return fmt::format("Skipped line{} {}{} of '{}' as not being data.", count == 1 ? "" : "s",
                     fmt::join(std::span(skipped_lines_).first(std::min(listed, count)), ", "),
                     count > listed ? fmt::format(" and {} more", count - listed) : "", name_);
}

std::optional<std::size_t> Table::find_column(std::string_view name) const {
  name = trimmed(name);
  for (const bool is_exact : {true, false}) {
    const auto matches = [&](const std::string& title) {
      return is_exact ? title == name : equals_in_any_case(title, name);
    };
    const auto found = std::ranges::count_if(header_, matches);
    if (found > 1)
      throw InputError(
          fmt::format("'{}' has {} columns named '{}'; choose one by its number.", name_, found, name));
    if (found == 1) return std::ranges::find_if(header_, matches) - header_.begin();
  }
  const double number = parse_number(name).value_or(0.0);
  if (number >= 1.0 && number <= static_cast<double>(column_count_) && number == std::floor(number))
    return static_cast<std::size_t>(number) - 1;
  return std::nullopt;
}

std::size_t Table::column(std::string_view name) const {
  if (const std::optional<std::size_t> found = find_column(name)) return *found;
  if (header_.empty())
    throw InputError(fmt::format("'{}' has no column '{}'; it has no header, so use numbers from 1 to {}.",
                                 name_, name, column_count_));
  throw InputError(
      fmt::format("'{}' has no column '{}'; its columns are {}.", name_, name, fmt::join(header_, ", ")));
}

std::vector<double> Table::numbers(const std::vector<std::size_t>& columns) const {
  std::vector<double> values;
  values.reserve(rows_.size() * columns.size());
  std::vector<std::string_view> cells;
  const auto refusal = [&](const Line& row, std::size_t c, const std::string& problem) {
    const std::string title = c < header_.size() ? fmt::format(" ({})", header_[c]) : "";
    return InputError(fmt::format("In '{}', the cell in row {}, column {}{} {}.", name_, row.number, c + 1,
                                  title, problem));
  };
  std::optional<InputError> ambiguity;
  bool has_decimal_comma = separator_ == ';';
  for (const Line& row : rows_) {
    split_cells(row.text, separator_, cells);
    if (separator_ == ',' && cells.size() > column_count_) {
      throw refusal(row, column_count_, "is one too many; a number with a comma in it needs quotes");
    }
    for (const std::size_t c : columns) {
      if (c >= cells.size() || cells[c].empty() || (separator_ == ' ' && cells.size() < column_count_)) {
        throw refusal(row, separator_ == ' ' ? cells.size() : c, "is empty");
      }
      const std::optional<double> value = parse_number(cells[c]);
      if (!value || !std::isfinite(*value))
        throw refusal(row, c, fmt::format("is '{}', not a finite number", cells[c].substr(0, 40)));
      values.push_back(*value);
      if (has_decimal_comma || cells[c].find(',') == std::string_view::npos) continue;
      has_decimal_comma = !groups_thousands(cells[c]);
      if (!ambiguity)
        ambiguity = refusal(row, c,
                            fmt::format("is '{}', where the comma may mark decimals or thousands; write it "
                                        "with a point or without the comma",
                                        cells[c]));
    }
  }
  if (ambiguity && !has_decimal_comma) throw InputError(*ambiguity);
  return values;
}

std::string Table::csv_row(std::size_t row) const {
  std::vector<std::string_view> cells;
  split_cells(rows_[row].text, separator_, cells);
  cells.resize(column_count_);
  std::string text;
  for (const std::string_view cell : cells) {
    const std::optional<double> value = parse_number(cell);
    const bool is_plain = value && cell.find_first_not_of("0123456789.-eE") == std::string_view::npos;
    std::string unquoted(cell);
    for (std::size_t at = 0; (at = unquoted.find("\"\"", at)) != std::string::npos; ++at)
      unquoted.erase(at, 1);
    text += is_plain ? unquoted : (value ? fmt::to_string(*value) : csv_cell(unquoted));
    text += ',';
  }
  text.pop_back();
  return text;
}

std::vector<KernelPoint> kernel_points(const Table& table) {
  std::vector<std::size_t> columns;
  const bool is_bare = !table.find_column("time") && table.header().empty() && table.column_count() % 2 == 1;
  for (std::size_t c = 0; is_bare && c < table.column_count(); ++c) columns.push_back(c);
  if (!is_bare) {
    std::size_t d = 0;
    while (table.find_column(fmt::format("from{}", d + 1))) ++d;
    for (const std::string_view end : {"from", "to"}) {
      if (d == 0) columns.push_back(table.column(end));
      for (std::size_t i = 1; i <= d; ++i) columns.push_back(table.column(fmt::format("{}{}", end, i)));
    }
    columns.push_back(table.column("time"));
  }
  if (columns.size() < 3) throw InputError("A table of points needs the columns from, to and time.");
  const std::vector<double> values = table.numbers(columns);
  const std::size_t d = columns.size() / 2;
  std::vector<KernelPoint> points;
  points.reserve(table.row_count());
  for (const double* row = values.data(); row != values.data() + values.size(); row += columns.size()) {
    points.push_back({{row, row + d}, {row + d, row + 2 * d}, row[2 * d]});
  }
  return points;
}

std::string csv_cell(std::string_view text) {
  const bool looks_like_formula =
      !text.empty() && std::string_view("=+-@\t\r").find(text.front()) != std::string_view::npos;
  if (!looks_like_formula && text.find_first_of(",;\"\r\n") == std::string_view::npos)
    return std::string(text);
  std::string cell = looks_like_formula ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace pathsum
