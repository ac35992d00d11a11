// The functions of lanes/pack_math.hpp, reached through formulas, against libm on every target.
#include <cfloat>

#include "potential/formula.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

std::vector<double> hard_arguments() {
  std::vector<double> arguments{NAN};
  for (const double size :
       {0.0,   DBL_TRUE_MIN, DBL_MIN, 1e-300,  1e-17, 1e-8,  0.5,   1.0,     2.0,     3.0,
        19.9,  20.1,         88.0,    104.5,   200.0, 699.9, 700.1, 709.7,   710.2,   711.0,
        745.0, 746.5,        29999.0, 30001.0, 1e9,   1e19,  1e300, DBL_MAX, HUGE_VAL}) {
    arguments.insert(arguments.end(), {size, -size});
  }
  return arguments;
}

bool agrees(double value, double exact, double relative, double absolute) {
  if (!std::isfinite(exact)) return value == exact || (std::isnan(value) && std::isnan(exact));
  return std::abs(value - exact) <= relative * std::abs(exact) + absolute;
}

/// Each pair fills a whole pack, since one hard lane sends its neighbours to libm; then they are mixed.
template <class Exact>
void expect_libm(const std::string& text, const std::vector<std::pair<double, double>>& pairs, Exact exact,
                 double relative, double absolute = 1e-307) {
  const FormulaPotential formula(text, {});
  for (const std::size_t copies : {8, 1}) {
    const std::size_t points = round_up(pairs.size() * copies, column_block);
    Buffer<double> rows(3, points);
    for (std::size_t p = 0; p < points; ++p)
      std::tie(rows[0][p], rows[1][p]) = pairs[p / copies % pairs.size()];
    support::for_each_target([&] {
      formula.evaluate({rows.view(), points, {rows[2], nullptr}});
      for (std::size_t p = 0; p < points; p += copies) {
        const double truth = exact(rows[0][p], rows[1][p]);
        ASSERT_TRUE(agrees(rows[2][p], truth, relative, absolute))
            << text << " at " << rows[0][p] << ", " << rows[1][p] << " is " << rows[2][p] << ", not "
            << truth;
      }
    });
  }
}

void expect_libm(const std::string& name, double (*exact)(double), double absolute = 1e-307) {
  std::vector<std::pair<double, double>> pairs;
  for (const double x : hard_arguments()) pairs.emplace_back(x, 0.0);
  for (const float z : normals({5}, 500)) pairs.emplace_back(std::sinh(3.0 * z), 0.0);
  expect_libm(name + "(x)", pairs, [&](double x, double) { return exact(x); }, 4e-15, absolute);
}

std::vector<std::pair<double, double>> hard_pairs() {
  std::vector<std::pair<double, double>> pairs;
  for (const double x : hard_arguments()) {
    for (const double y : hard_arguments()) pairs.emplace_back(x, y);
  }
  return pairs;
}

TEST(VectorMath, ExpOverflowsAndUnderflowsAsLibmDoes) { expect_libm("exp", std::exp); }

TEST(VectorMath, LogAndSqrtOfNegativesAreUndefined) {
  expect_libm("log", std::log);
  expect_libm("sqrt", std::sqrt);
}

TEST(VectorMath, TrigonometryHoldsForHugeAngles) {
  expect_libm("sin", std::sin, 1e-15);
  expect_libm("cos", std::cos, 1e-15);
  expect_libm("atan", std::atan);
}

TEST(VectorMath, HyperbolicFunctionsHoldUpToOverflow) {
  expect_libm("sinh", std::sinh);
  expect_libm("cosh", std::cosh);
  expect_libm("tanh", std::tanh);
}

TEST(VectorMath, ErfAndAbsMatchLibm) {
  expect_libm("erf", std::erf);
  expect_libm("abs", std::fabs);
}

TEST(VectorMath, ThePhaseOfALogarithmMatchesLibmInEveryQuadrant) {
  std::vector<std::pair<double, double>> pairs;
  for (const double x : {0.0, 1e-30, 0.3, 1.0, 7.0, 1e30}) {
    for (const double y : {1e-30, 0.4, 1.0, 1e30})
      pairs.insert(pairs.end(), {{x, y}, {-x, y}, {x, -y}, {-x, -y}});
    pairs.emplace_back(-x, 0.0);
  }
  expect_libm("-i*log(x + i*y)", pairs, [](double x, double y) { return std::atan2(y, x); }, 4e-15);
}

TEST(VectorMath, PowersMatchLibmForEveryPairOfHardArguments) {
  expect_libm("x^y", hard_pairs(), [](double x, double y) { return std::pow(x, y); }, 1e-12);
}

TEST(VectorMath, AnUndefinedArgumentSurvivesMinMaxAndStep) {
  const auto defined = [](double x, double y, double value) { return std::isunordered(x, y) ? NAN : value; };
  expect_libm(
      "min(x, y)", hard_pairs(), [&](double x, double y) { return defined(x, y, std::min(x, y)); }, 0);
  expect_libm(
      "max(x, y)", hard_pairs(), [&](double x, double y) { return defined(x, y, std::max(x, y)); }, 0);
  expect_libm("step", [](double x) { return std::isnan(x) ? x : 0.5 * (x > 0) + 0.5 * (x >= 0); });
}

}  // namespace
}  // namespace pathsum
