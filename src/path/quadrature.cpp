#include "path/quadrature.hpp"

#include <array>

namespace pathsum {

Quadrature::Quadrature(Index slices, Index stride, double step, bool is_closed)
    : weights(Vector::Zero(slices + 1)), gradient_weights(Vector::Zero(slices + 1)) {
  const Index panels = slices / stride;
  const double width = static_cast<double>(stride) * step;
  Vector shares = Vector::Ones(panels + 1);
  shares[0] = shares[panels] = 0.5;
  constexpr std::array gregory{-1.0 / 8.0, 1.0 / 6.0, -1.0 / 24.0};
  for (Index n = 0; !is_closed && n < std::ssize(gregory); ++n) {
    shares[n] += gregory[n];
    shares[panels - n] += gregory[n];
  }
  double lead = -0.5;  // of the summed weights over the time, in the middle of a panel
  for (Index n = 0; n <= panels; ++n) {
    weights[n * stride] = width * shares[n];
    if (n == panels) break;
    lead += shares[n];
    const double excess_variance = (square(lead) + 1.0 / 12.0) * width * square(width);
    gradient_weights[n * stride] += 0.25 * excess_variance;
    gradient_weights[(n + 1) * stride] += 0.25 * excess_variance;
    lead -= 1.0;
  }
}

Quadrature Quadrature::shifted(Index shift) const {
  const Index slices = weights.size() - 1;
  const auto moved = [&](const Vector& row) {
    Vector to = Vector::Zero(slices + 1);
    for (Index k = 0; k <= slices; ++k) to[(k + shift) % slices] += row[k];
    return to;
  };
  Quadrature rule = *this;
  rule.weights = moved(weights);
  rule.gradient_weights = moved(gradient_weights);
  return rule;
}

}  // namespace pathsum
