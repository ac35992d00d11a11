#include "report/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pathsum {
namespace {

constexpr double width = 520;
constexpr double height = 340;
constexpr Interval frame_x{84, width - 16};
constexpr Interval frame_y{height - 48, 34};

/// Maps values to pixels.
class Scale {
 public:
  Scale(Interval values, Interval pixels, bool is_log)
      : pixels_(pixels), is_log_(is_log), span_{warp(values.low), warp(values.high)} {
    const double size = std::max(std::abs(span_.low), std::abs(span_.high));
    const double margin =
        span_.high - span_.low > 1e-13 * size ? 0.05 * (span_.high - span_.low) : std::max(0.05 * size, 1e-3);
    span_ = {span_.low - margin, span_.high + margin};
  }

  [[nodiscard]] double operator()(double value) const {
    const double share = (warp(value) - span_.low) / (span_.high - span_.low);
    return pixels_.low + std::clamp(share, -10.0, 10.0) * (pixels_.high - pixels_.low);
  }

  /// Round values, each with its label.
  [[nodiscard]] std::vector<std::pair<double, std::string>> ticks() const {
    const bool by_decades = is_log_ && span_.high - span_.low > 1.2;
    const Interval range =
        is_log_ && !by_decades ? Interval{std::pow(10.0, span_.low), std::pow(10.0, span_.high)} : span_;
    const double rough = (range.high - range.low) / 5.0;
    double step = std::pow(10.0, std::floor(std::log10(rough)));
    step *= rough < 1.5 * step ? 1.0 : (rough < 3.5 * step ? 2.0 : (rough < 7.5 * step ? 5.0 : 10.0));
    if (by_decades) step = std::max(step, 1.0);
    const auto digits =
        static_cast<int>(std::log10(std::max(std::abs(range.low), std::abs(range.high)) / step)) + 2;
    std::vector<std::pair<double, std::string>> marks;
    for (int n = 0; n < 12 && (std::ceil(range.low / step) + n) * step <= range.high; ++n) {
      const double at = (std::ceil(range.low / step) + n) * step + 0.0;
      const double value = by_decades ? std::pow(10.0, at) : at;
      marks.emplace_back(value, fmt::format("{:.{}g}", value, std::clamp(digits, 6, 15)));
    }
    return marks;
  }

 private:
  [[nodiscard]] double warp(double value) const {
    return is_log_ ? std::log10(std::max(value, 1e-300)) : value;
  }

  Interval pixels_;
  bool is_log_;
  Interval span_;
};

bool is_drawable(const Plot& plot, const Series& series, std::size_t p) {
  return std::isfinite(series.x[p] + series.y[p]) && !(plot.is_log_y && series.y[p] <= 0.0);
}

std::string marks_of(const Plot& plot, const Series& series, const Scale& x, const Scale& y) {
  std::string points;
  std::string dots;
  for (std::size_t p = 0; p < series.x.size(); ++p) {
    if (!is_drawable(plot, series, p)) continue;
    const double across = x(series.x[p]);
    points += fmt::format("{:.1f},{:.1f} ", across, y(series.y[p]));
    if (series.style == Series::Style::dots)
      dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.5"/>)", across, y(series.y[p]));
    if (series.error.empty()) continue;
    dots += fmt::format(R"(<path d="M{0:.1f} {1:.1f}h8m-4 0V{2:.1f}m-4 0h8"/>)", across - 4,
                        y(series.y[p] - series.error[p]), y(series.y[p] + series.error[p]));
  }
  std::string_view look = R"(fill="none" stroke-width="2")";
  if (series.style == Series::Style::thin_line) look = R"(fill="none" stroke-opacity="0.55")";
  if (series.style == Series::Style::dashes) look = R"(fill="none" stroke-dasharray="5 4")";
  if (series.style == Series::Style::area) look = R"(fill-opacity="0.13" stroke-width="1.5")";
  if (series.style == Series::Style::dots) look = R"(fill="none" stroke-opacity="0.4")";
  return fmt::format(R"(<g stroke="{0}" fill="{0}"><polyline points="{1}" {2}/>{3}</g>)", series.colour,
                     points, look, dots);
}

std::string text_at(double x, double y, std::string_view anchor, std::string_view text,
                    std::string_view extra = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" {}>{}</text>)", x, y, anchor, extra,
                     escaped_html(text));
}

std::string axes_of(const Plot& plot, const Scale& x, const Scale& y) {
  std::string svg;
  auto x_ticks = plot.categories.empty() ? x.ticks() : decltype(x.ticks()){};
  for (const std::string& category : plot.categories) x_ticks.emplace_back(x_ticks.size(), category);
  for (const auto& [value, label] : x_ticks) {
    svg += fmt::format(R"(<path d="M{:.1f} {}V{}" stroke="#e8e8ec"/>)", x(value), frame_y.low, frame_y.high);
    svg += text_at(x(value), frame_y.low + 17, "middle", label);
  }
  for (const auto& [value, label] : y.ticks()) {
    svg += fmt::format(R"(<path d="M{} {:.1f}H{}" stroke="#e8e8ec"/>)", frame_x.low, y(value), frame_x.high);
    svg += text_at(frame_x.low - 6, y(value) + 4, "end", label);
  }
  svg += text_at(0.5 * (frame_x.low + frame_x.high), height - 10, "middle", plot.x_label);
  svg += text_at(-0.5 * (frame_y.low + frame_y.high), 13, "middle", plot.y_label,
                 R"svg(transform="rotate(-90)")svg");
  double left = frame_x.low;
  for (const Series& series : plot.series) {
    if (series.label.empty() || left > width - 60) continue;
    svg += text_at(left, 22, "start", series.label,
                   fmt::format(R"(fill="{}" font-weight="600")", series.colour));
    left += 7.2 * static_cast<double>(series.label.size()) + 16;
  }
  return svg;
}

}  // namespace

std::string escaped_html(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool is_special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    safe += is_special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return safe;
}

std::string to_svg(const Plot& plot) {
  Interval x_range{HUGE_VAL, -HUGE_VAL};
  Interval y_range = x_range;
  for (const Series& series : plot.series) {
    for (std::size_t p = 0; p < series.x.size(); ++p) {
      if (!is_drawable(plot, series, p)) continue;
      const double bar = series.error.empty() || plot.is_log_y ? 0.0 : series.error[p];
      x_range = {std::min(x_range.low, series.x[p]), std::max(x_range.high, series.x[p])};
      y_range = {std::min(y_range.low, series.y[p] - bar), std::max(y_range.high, series.y[p] + bar)};
    }
  }
  if (!std::isfinite(x_range.high - x_range.low + y_range.high - y_range.low)) return "";
  if (!plot.categories.empty()) x_range = {-0.5, static_cast<double>(plot.categories.size()) - 0.5};
  const Scale x(x_range, frame_x, plot.is_log_x);
  const Scale y(plot.y_range.value_or(y_range), frame_y, plot.is_log_y);
  const std::string frame = fmt::format(R"(x="{}" y="{}" width="{}" height="{}")", frame_x.low, frame_y.high,
                                        frame_x.high - frame_x.low, frame_y.low - frame_y.high);
  std::string marks;
  for (const Series& series : plot.series) marks += marks_of(plot, series, x, y);
  // Every plot has the same frame, so it does not matter whose clip path a page finds first.
  return fmt::format(
      R"svg(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" role="img" font-size="12" font-family="sans-serif" fill="#444"><title>{2}</title>)svg"
      R"svg(<rect width="{0}" height="{1}" fill="#fff"/><clipPath id="frame"><rect {3}/></clipPath>{4}<rect {3} fill="none" stroke="#999"/><g clip-path="url(#frame)">{5}</g></svg>)svg",
      width, height, escaped_html(plot.title), frame, axes_of(plot, x, y), marks);
}

}  // namespace pathsum
