#include "stats/estimates.hpp"

#include <numbers>

namespace pathsum {

Estimate make_estimate(std::complex<double> value, bool is_complex, double statistical, double systematic) {
  return {value.real(), is_complex ? std::optional(value.imag()) : std::nullopt, statistical, systematic};
}

Estimate make_logarithm(std::complex<double> value, bool is_complex, double statistical, double systematic) {
  const double phase = std::remainder(value.imag(), 2.0 * std::numbers::pi);
  value.imag(phase <= -std::numbers::pi ? std::numbers::pi : phase);
  return make_estimate(value, is_complex, statistical, systematic);
}

Estimate scaled(const Estimate& estimate, double factor) {
  return make_estimate(factor * estimate.number(), estimate.imag.has_value(),
                       std::abs(factor) * estimate.statistical, std::abs(factor) * estimate.systematic);
}

}  // namespace pathsum
