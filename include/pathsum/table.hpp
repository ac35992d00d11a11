#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pathsum/problem.hpp"

namespace pathsum {

/// A table as people and programs save it: see docs/files.md. Cells are turned into numbers only when
/// their column is asked for, so other columns may hold anything.
class Table {
 public:
  /// `name` appears in messages.
  Table(std::string text, std::string name);
  static Table read(const std::filesystem::path& path);

  [[nodiscard]] std::size_t row_count() const { return rows_.size(); }
  [[nodiscard]] std::size_t column_count() const { return column_count_; }
  /// Empty if the table has no header.
  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }
  /// One sentence naming the lines that were neither data, header nor comment, if there were any.
  [[nodiscard]] std::optional<std::string> skipped() const;

  /// By name in any letter case, or else by number from 1.
  [[nodiscard]] std::optional<std::size_t> find_column(std::string_view name) const;
  [[nodiscard]] std::size_t column(std::string_view name) const;

  /// The chosen columns, row after row. A cell that is not a finite number is refused by line and column.
  [[nodiscard]] std::vector<double> numbers(const std::vector<std::size_t>& columns) const;
  /// A row as comma-separated cells, with numbers in plain form.
  [[nodiscard]] std::string csv_row(std::size_t row) const;
  [[nodiscard]] std::size_t line_of(std::size_t row) const { return rows_[row].number; }

 private:
  struct Line {
    std::string_view text;
    std::size_t number = 0;
  };

  void find_data(const std::vector<Line>& lines);

  std::shared_ptr<const std::string> text_;
  std::string name_;
  char separator_ = ' ';
  std::size_t column_count_ = 0;
  std::vector<std::string> header_;
  std::vector<Line> rows_;
  std::vector<std::size_t> skipped_lines_;
};

/// Columns from, to and time; from1, from2, ... in several dimensions.
std::vector<KernelPoint> kernel_points(const Table& table);

/// Text as a cell that a spreadsheet will not take for a formula.
std::string csv_cell(std::string_view text);

}  // namespace pathsum
