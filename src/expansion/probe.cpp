#include "expansion/probe.hpp"

#include <algorithm>
#include <numbers>

namespace pathsum::expansion {

double Draws::uniform() {
  if (store_.empty()) store_ = uniforms(key_.at_tile(refills_++), 4096);
  const double value = store_.back();
  store_.pop_back();
  return value;
}

double Draws::normal() {
  const double radius = std::sqrt(-2.0 * std::log(uniform()));
  return radius * std::cos(2.0 * std::numbers::pi * uniform());
}

std::size_t Draws::below(std::size_t count) {
  return std::min(static_cast<std::size_t>(uniform() * static_cast<double>(count)), count - 1);
}

std::vector<std::size_t> Draws::in_proportion(const Vector& weights, std::size_t count) {
  const double stride = weights.sum() / static_cast<double>(count);
  std::vector<std::size_t> chosen;
  Index at = 0;
  double reached = weights[0];
  for (std::size_t n = 0; n < count; ++n) {
    const double wanted = stride * (static_cast<double>(n) + uniform());
    while (reached < wanted && at + 1 < weights.size()) reached += weights[++at];
    chosen.push_back(static_cast<std::size_t>(at));
  }
  return chosen;
}

}  // namespace pathsum::expansion
