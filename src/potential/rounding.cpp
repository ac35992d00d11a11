#include "potential/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "linalg/matrix.hpp"

namespace pathsum {
namespace {

/// A divided difference over this many points removes a polynomial of the sixth degree, and leaves the noise.
constexpr std::size_t stencil = 8;
/// Digits and noise are judged from the points this near, since a last digit may be a zero by chance.
constexpr std::size_t reach = 4;
constexpr int most_digits = 13;

/// The largest power of ten of which the number is a multiple, or zero if it has all the digits of a double.
double last_digit(double number) {
  if (number == 0.0) return HUGE_VAL;
  double unit = std::pow(10.0, std::floor(std::log10(std::abs(number))));
  for (int digits = 1; digits < most_digits; ++digits, unit /= 10.0) {
    if (std::abs(std::remainder(number, unit)) < 1e-14 * std::abs(number)) return unit;
  }
  return 0.0;
}

/// Of independent errors in the values, as one divided difference shows it.
double noise_variance(std::span<const double> x, std::span<const double> values) {
  double difference = 0.0;
  double norm = 0.0;
  for (std::size_t p = 0; p < stencil; ++p) {
    double weight = 1.0;
    for (std::size_t q = 0; q < stencil; ++q)
      weight *= q == p ? 1.0 : (x[stencil - 1] - x[0]) / (x[p] - x[q]);
    difference += weight * (values[p] - values[0]);
    norm += square(weight);
  }
  return square(difference) / norm;
}

std::span<const double> near(const std::vector<double>& all, std::size_t middle) {
  const std::size_t first = std::min(middle - std::min(middle, reach), all.size() - 1);
  return std::span(all).subspan(first, std::min(2 * reach + 1, all.size() - first));
}

}  // namespace

std::vector<double> rounding_of(const Curve& curve) {
  const std::size_t count = curve.x.size();
  std::vector<double> of_x(count);
  std::vector<double> of_value(count);
  std::ranges::transform(curve.x, of_x.begin(), last_digit);
  std::ranges::transform(curve.value, of_value.begin(), last_digit);
  std::vector<double> noise;
  for (std::size_t first = 0; first + stencil <= count; ++first)
    noise.push_back(noise_variance(std::span(curve.x).subspan(first), std::span(curve.value).subspan(first)));

  std::vector<double> deviations(count);
  bool is_exact = true;
  for (std::size_t p = 0; p < count; ++p) {
    const std::size_t q = p > 0 ? p - 1 : 1;
    const double slope = (curve.value[p] - curve.value[q]) / (curve.x[p] - curve.x[q]);
    const double allowed =
        std::hypot(std::ranges::min(near(of_value, p)), slope * std::ranges::min(near(of_x, p))) /
        std::sqrt(12.0);
    const double seen =
        noise.empty() ? HUGE_VAL : std::sqrt(std::ranges::max(near(noise, p - std::min(p, stencil / 2))));
    deviations[p] = std::isfinite(std::min(allowed, seen)) ? std::min(allowed, seen) : 0.0;
    is_exact =
        is_exact && deviations[p] <= 1e-13 * std::abs(std::ranges::max(near(curve.value, p), {}, square));
  }
  return is_exact ? std::vector<double>() : deviations;
}

}  // namespace pathsum
