#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pathsum/problem.hpp"

namespace pathsum {

struct Series {
  enum class Style : std::uint8_t { line, thin_line, dashes, area, dots };

  std::string label;  ///< Empty to stay out of the legend.
  std::string_view colour;
  Style style = Style::line;
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> error;  ///< Empty for none.
};

struct Plot {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Series> series;
  bool is_log_x = false;
  bool is_log_y = false;
  std::optional<Interval> y_range;
  /// Names for x = 0, 1, ..., in place of numbers.
  std::vector<std::string> categories;
};

/// An inline SVG element; empty if there is no finite point to draw.
std::string to_svg(const Plot& plot);

std::string escaped_html(std::string_view text);

}  // namespace pathsum
