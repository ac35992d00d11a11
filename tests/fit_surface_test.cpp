#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <string>

#include "fit/regressor_data.hpp"
#include "fit/surface.hpp"
#include "pathsum/solve.hpp"

namespace pathsum {
namespace {

using Function = std::function<double(const Vector&)>;

Matrix cloud(Index dimensions, Index count, std::uint64_t seed) {
  const std::vector<float> values = normals({.seed = seed}, dimensions * count);
  return Eigen::Map<const Eigen::MatrixXf>(values.data(), dimensions, count).cast<double>();
}

Regressor fit_to(const Matrix& points, const Function& energy, int steps,
                 std::optional<int> trend_degree = {}) {
  Samples samples{.output_names = {"energy"}, .inputs = {points.data(), points.data() + points.size()}};
  for (Index i = 0; i < points.rows(); ++i) samples.input_names.push_back("x" + std::to_string(i + 1));
  for (Index p = 0; p < points.cols(); ++p) samples.outputs.push_back(energy(points.col(p)));
  return fit(samples,
             {.is_surface = true,
              .width = 8,
              .depth = 2,
              .action_width = 8,
              .steps = steps,
              .trend_degree = trend_degree},
             {.threads = 1});
}

/// The count of points is a multiple of column_block.
Vector values_of(const Potential& potential, const Matrix& points, Matrix* gradients = nullptr) {
  const Matrix x = points.transpose();
  const auto count = static_cast<std::size_t>(points.cols());
  Vector values(points.cols());
  PotentialBatch batch{.x = {x.data(), count}, .points = count, .value = {values.data()}};
  if (gradients != nullptr) {
    gradients->resize(x.rows(), x.cols());
    batch.gradient[0] = {gradients->data(), count};
  }
  potential.evaluate(batch);
  return values;
}

void expect_true_gradient(const Potential& potential, const Matrix& points) {
  Matrix gradients;
  values_of(potential, points, &gradients);
  for (Index i = 0; i < points.rows(); ++i) {
    Matrix step = Matrix::Zero(points.rows(), points.cols());
    step.row(i).setConstant(1e-6);
    const Vector expected =
        (values_of(potential, points + step) - values_of(potential, points - step)) / 2e-6;
    for (Index p = 0; p < points.cols(); ++p) {
      ASSERT_NEAR(gradients(p, i), expected[p], 1e-5 * (1 + std::abs(expected[p])))
          << points.col(p).transpose();
    }
  }
}

Matrix ring(Index count) {
  const Matrix directions = cloud(2, count, 1).colwise().normalized();
  return directions * (2.0 + 0.3 * cloud(1, count, 2).array().tanh()).matrix().asDiagonal();
}

double trough(const Vector& x) { return 20.0 * square(x.norm() - 2.0) + std::sin(x[0]); }

/// A surface whose fit dives through the floor, and whose network overshoots.
Regressor spoiled(const Regressor& sound) {
  auto data = std::make_shared<Regressor::Data>(sound.data());
  SurfaceParts& parts = data->surface.value();
  std::vector<double> coefficients = parts.trend.coefficients();
  coefficients[1] += 30.0;
  parts.trend = Polynomial(data->input_names.size(), parts.trend.degree(), coefficients);
  data->outputs.scale[0] *= 5.0;
  return Regressor(data);
}

TEST(Surface, GradientsMatchFiniteDifferencesInsideOutsideAndOnTheFloor) {
  const Regressor regressor = fit_to(ring(800), trough, 300, 2);
  ASSERT_FALSE(regressor.data().surface.value().coverage.patches.empty());
  ASSERT_GT(regressor.data().surface.value().largest_residual, 0.0);
  for (const Regressor& model : {regressor, spoiled(regressor)}) {
    const Surface surface = make_surface(model);
    expect_true_gradient(*surface.potential, 1.8 * cloud(2, 1024, 3));
    expect_true_gradient(*surface.outside_data, 1.8 * cloud(2, 1024, 3));
  }
}

TEST(Surface, TheMiddleOfARingIsOutsideTheDataAndNoWell) {
  const Surface surface = make_surface(fit_to(ring(1024), trough, 300));
  const Matrix middle = 0.3 * cloud(2, 64, 4);
  EXPECT_LT(values_of(*surface.outside_data, ring(1024)).maxCoeff(), 1e-12);
  EXPECT_GT(values_of(*surface.outside_data, middle).minCoeff(), 0.99);
  EXPECT_GT(values_of(*surface.potential, middle).minCoeff(), 0.0);
}

TEST(Surface, ConfinesWhereThePolynomialItselfFallsWithoutBound) {
  const auto cubic = [](const Vector& x) {
    return 0.5 * x.squaredNorm() - 0.04 * x[0] * x[0] * x[0] + 0.05 * x.prod();
  };
  const Regressor regressor = fit_to(cloud(3, 500, 1), cubic, 100);
  EXPECT_EQ(regressor.options().trend_degree, 3);
  EXPECT_LT(regressor.training().test_rmse, 1e-8);
  const Surface surface = make_surface(regressor);
  const Matrix directions = cloud(3, 256, 2).colwise().normalized();
  double lowest_before = 0.0;
  for (const double radius : {3.0, 8.0, 30.0, 1e3, 1e9}) {
    const double lowest = values_of(*surface.potential, radius * directions).minCoeff();
    EXPECT_GT(lowest, lowest_before) << radius;
    lowest_before = lowest;
  }
}

TEST(Surface, ABadFitIsCaughtByTheFloorAndCountsAsOutside) {
  const auto bowl = [](const Vector& x) { return 0.5 * x.squaredNorm(); };
  const Surface surface = make_surface(spoiled(fit_to(cloud(2, 2000, 1), bowl, 10)));
  Matrix points = 0.1 * cloud(2, 64, 2);
  points.row(0).array() -= 2.0;
  EXPECT_GT(values_of(*surface.potential, points).minCoeff(), 0.5);
  EXPECT_GT(values_of(*surface.outside_data, points).minCoeff(), 0.99);
}

TEST(Surface, InTenDimensionsKeepsTheUnsampledMinimumAndOpensNoHole) {
  const auto soft = [](const Vector& x) { return 4.0 * (0.5 * x).array().cosh().log().sum(); };
  const Surface surface = make_surface(fit_to(cloud(10, 3000, 1), soft, 300));
  const Matrix origin = Matrix::Zero(10, 64);
  const double minimum = values_of(*surface.potential, origin)[0];
  EXPECT_NEAR(minimum, 0.0, 0.15);
  EXPECT_EQ(values_of(*surface.outside_data, origin)[0], 0.0);

  Matrix points = 2.0 * cloud(10, 256, 2);
  Matrix gradients;
  for (int step = 0; step < 400; ++step) {
    ASSERT_GT(values_of(*surface.potential, points, &gradients).minCoeff(), minimum - 0.01);
    points -= 0.03 * gradients.transpose();
  }
}

TEST(Surface, AGridWithFewLinesLimitsTheTrend) {
  Matrix points(2, 4 * 60);
  for (Index p = 0; p < points.cols(); ++p) {
    const Index line = p / 60;
    points.col(p) << static_cast<double>(line) - 1.5, 0.1 * static_cast<double>(p % 60) - 3.0;
  }
  const Regressor regressor =
      fit_to(points, [](const Vector& x) { return x[0] * x[0] + std::cosh(x[1]); }, 100);
  EXPECT_LE(regressor.options().trend_degree, 3);
  EXPECT_EQ(values_of(*make_surface(regressor).outside_data, 0.4 * cloud(2, 64, 1)).maxCoeff(), 0.0);
}

Result ground_state_of_morse_scan(double from) {
  const auto morse = [](const Vector& x) { return 20.0 * square(1.0 - std::exp(-x[0])); };
  Problem problem;
  problem.surface =
      std::make_shared<Regressor>(fit_to(Vector::LinSpaced(120, from, 3.0).transpose(), morse, 400));
  return ground(problem, {.tolerance = 0.002, .threads = 1}).front();
}

TEST(Surface, AMorseScanGivesItsZeroPointEnergy) {
  const Result result = ground_state_of_morse_scan(-1.1);
  EXPECT_EQ(result.status, Status::ok);
  EXPECT_NEAR(result.energy.value().value, std::sqrt(10.0) - 0.125, 0.002);
  EXPECT_TRUE(result.test_rmse.has_value());
}

TEST(Surface, AScanThatStopsShortIsUnreliable) {
  EXPECT_EQ(ground_state_of_morse_scan(-0.25).status, Status::unreliable);
}

TEST(Surface, RefusesWhatIsNoSurface) {
  Matrix dependent = cloud(2, 50, 1);
  dependent.row(1) = 2.0 * dependent.row(0);
  EXPECT_THROW(fit_to(dependent, trough, 1), InputError);
  EXPECT_THROW(fit_to(cloud(2, 50, 1), [](const Vector&) { return 1.0; }, 1), InputError);
  EXPECT_THROW(make_surface(Regressor::load(PATHSUM_TEST_DATA "/fit-table-v1.json")), InputError);
}

}  // namespace
}  // namespace pathsum
