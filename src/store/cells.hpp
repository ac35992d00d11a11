#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace pathsum {

std::string_view trimmed(std::string_view text);

/// Whether the text starts with an error such as #N/A, which must not pass for a comment.
bool starts_spreadsheet_error(std::string_view text);

/// A separator of ' ' stands for any run of blanks. Quotes around a cell, a trailing comment and
/// trailing empty cells are dropped.
void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells);

/// Takes a decimal comma, a Fortran D exponent, a leading plus and a typeset minus.
std::optional<double> parse_number(std::string_view cell);

}  // namespace pathsum
