#include "report/fields.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pathsum {

std::vector<NamedEstimate> named_estimates(const Result& result) {
  std::vector<NamedEstimate> list;
  for (const Field& field : result_fields) {
    if (const auto& estimate = result.*field.member)
      list.push_back({std::string(field.key), std::string(field.label), *estimate});
  }
  for (std::size_t n = 1; n < result.levels.size(); ++n) {
    list.push_back({fmt::format("level_{}", n), fmt::format("level {}", n), result.levels[n]});
  }
  for (const Observable& observable : result.observables) {
    const std::string name = fmt::format("<{}>", observable.formula);
    list.push_back({name, name, observable.mean});
  }
  return list;
}

std::string with_error(const Estimate& estimate) {
  const double size = std::max(std::abs(estimate.number()), estimate.error());
  if (size == 0.0) return "0";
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
