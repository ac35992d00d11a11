#include "path/bridge.hpp"

#include "harmonic/oscillator.hpp"

namespace pathsum {
namespace {

/// Calls visit(k, step) for the slices between the ends, the last first.
template <class Visit>
void visit_steps(double frequency, double beta, Index slices, Visit visit) {
  const oscillator::Link behind(frequency, beta / static_cast<double>(slices));
  oscillator::Link ahead = behind;
  for (Index k = slices - 1; k > 0; --k) {
    const oscillator::BridgeStep step(behind, ahead);
    visit(k, step);
    // Integrating out slice k joins the two links. Subnormal numbers are slow, so the spring ends at zero.
    constexpr double negligible = 1e-20;
    ahead.spring = step.from_end < negligible ? 0.0 : behind.spring * step.from_end;
    ahead.trap = behind.trap + step.from_previous * (behind.trap + ahead.trap);
  }
}

}  // namespace

Bridge::Bridge(const Vector& frequencies, double beta, Index slices, bool is_closed) {
  for (Eigen::MatrixXf* table : {&from_previous, &from_end, &width})
    table->setZero(frequencies.size(), slices + 1);
  from_end.col(slices).setOnes();
  for (Index m = 0; m < frequencies.size(); ++m) {
    if (is_closed)
      width(m, 0) = static_cast<float>(std::sqrt(oscillator::thermal_variance(frequencies[m], beta)));
    visit_steps(frequencies[m], beta, slices, [&](Index k, const oscillator::BridgeStep& step) {
      from_previous(m, k) = static_cast<float>(step.from_previous);
      from_end(m, k) = static_cast<float>(step.from_end);
      width(m, k) = static_cast<float>(step.width);
    });
  }
}

Matrix harmonic_route(const Vector& frequencies, double beta, Index slices, const Vector& first,
                      const Vector& last) {
  Matrix route(frequencies.size(), slices + 1);
  route.col(0) = first;
  route.col(slices) = last;
  Vector from_previous(slices);
  for (Index m = 0; m < frequencies.size(); ++m) {
    visit_steps(frequencies[m], beta, slices, [&](Index k, const oscillator::BridgeStep& step) {
      from_previous[k] = step.from_previous;
      route(m, k) = step.from_end * last[m];
    });
    for (Index k = 1; k < slices; ++k) route(m, k) += from_previous[k] * route(m, k - 1);
  }
  return route;
}

}  // namespace pathsum
