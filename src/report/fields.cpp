#include "report/fields.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace pathsum {

std::vector<NamedEstimate> named_estimates(const Result& result) {
  std::vector<NamedEstimate> list;
  for (const Field& field : result_fields) {
    if (const auto& estimate = result.*field.member)
      list.push_back({std::string(field.key), std::string(field.label), *estimate, field.dimension});
  }
  for (std::size_t n = 1; n < result.levels.size(); ++n) {
    list.push_back(
        {fmt::format("level_{}", n), fmt::format("level {}", n), result.levels[n], Dimension::energy});
  }
  for (const Observable& observable : result.observables) {
    const std::string name = fmt::format("<{}>", observable.formula);
    list.push_back({name, name, observable.mean});
  }
  return list;
}

std::string unit_suffix(const std::string& unit) { return unit.empty() ? "" : " " + unit; }

std::string unit_of(const Units& units, Dimension dimension, const Result& result) {
  switch (dimension) {
    case Dimension::energy: return units.energy;
    case Dimension::entropy: return units.entropy();
    case Dimension::density: return units.density(result.point ? result.point->from.size() : 1);
    default: return "";
  }
}

std::string with_error(const Estimate& estimate) {
  const double size = std::max(std::abs(estimate.number()), estimate.error());
  if (estimate.error() == 0.0 || !std::isfinite(size)) return fmt::format("{:.3g}", estimate.value);
  const auto magnitude = static_cast<int>(std::floor(std::log10(size)));
  const int last_digit =
      static_cast<int>(std::floor(std::log10(std::max(estimate.error(), 1e-14 * size)))) - 1;
  const bool is_plain = magnitude >= -4 && magnitude < 9;
  const auto digits = [&](double x) {
    return is_plain ? fmt::format("{:.{}f}", x, std::max(0, -last_digit))
                    : fmt::format("{:.{}e}", x, magnitude - last_digit);
  };
  std::string text = digits(estimate.value);
  if (estimate.imag)
    text += fmt::format(" {} {}i", *estimate.imag < 0.0 ? '-' : '+', digits(std::abs(*estimate.imag)));
  return fmt::format(
      "{} +- {}", text,
      is_plain && last_digit >= -6 ? digits(estimate.error()) : fmt::format("{:.1e}", estimate.error()));
}

}  // namespace pathsum
