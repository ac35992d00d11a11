#include "path/quadrature.hpp"

#include <Eigen/LU>

#include "support.hpp"

namespace pathsum {
namespace {

constexpr double duration = 2.0;

/// The error in ln Z, or in ln K(0, 0), when all of the potential x^2 / 2 is left to the quadrature.
double oscillator_error(Index slices, bool is_closed) {
  const double step = duration / static_cast<double>(slices);
  const Quadrature rule(slices, 1, step, is_closed);
  Matrix action = Matrix::Zero(slices, slices);
  for (Index k = 0; k <= slices; ++k)
    action(k % slices, k % slices) += step * (rule.weights[k] + 2.0 * rule.gradient_weights[k]);
  for (Index k = 0; k < slices; ++k) {
    action(k, k) += 2.0;
    action(k, (k + 1) % slices) = action((k + 1) % slices, k) = -1.0;
  }
  if (is_closed) return -0.5 * std::log(action.determinant()) - support::oscillator_log_z(duration).real();
  const Matrix inner = action.bottomRightCorner(slices - 1, slices - 1);
  return -0.5 * std::log(2.0 * std::numbers::pi * step * inner.determinant()) -
         support::oscillator_log_kernel(0.0, 0.0, duration).real();
}

TEST(Quadrature, HalvingTheStepCutsTheErrorSixteenfold) {
  for (const bool is_closed : {true, false})
    EXPECT_NEAR(oscillator_error(32, is_closed) / oscillator_error(64, is_closed), 16.0, 2.0) << is_closed;
}

TEST(Quadrature, OpenRulesIntegrateCubics) {
  for (const Index slices : {4, 8, 24}) {
    const Vector times = Vector::LinSpaced(slices + 1, 0.0, duration);
    for (const Index stride : {1, 2}) {
      const Quadrature rule(slices, stride, times[1], false);
      for (int power = 0; power <= 3; ++power) {
        EXPECT_NEAR(rule.weights.dot(times.array().pow(power).matrix()),
                    std::pow(duration, power + 1) / (power + 1), 1e-13);
      }
    }
  }
}

TEST(Quadrature, TheShiftsOfACoarseRuleAverageToTheFineOne) {
  const Quadrature coarse(8, 4, 0.25, true);
  Vector mean = 0.25 * coarse.shifted(0).weights;
  for (const Index shift : {1, 2, 3}) mean += 0.25 * coarse.shifted(shift).weights;
  EXPECT_TRUE(mean.head(8).isConstant(0.25));
  EXPECT_DOUBLE_EQ(coarse.shifted(3).gradient_weights[7], 1.0 / 24.0);
}

TEST(Quadrature, ClosedRulesAreTakahashiAndImadas) {
  const Quadrature rule(8, 2, 0.25, true);
  EXPECT_DOUBLE_EQ(rule.weights[4], 0.5);
  EXPECT_DOUBLE_EQ(rule.gradient_weights[4], 0.125 / 24.0);
  EXPECT_EQ(rule.weights[3], 0.0);
}

}  // namespace
}  // namespace pathsum
