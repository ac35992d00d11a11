#include "potential/formula.hpp"

#include <fmt/format.h>

#include "potential/lowering.hpp"
#include "potential/syntax.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

using namespace std::complex_literals;
using Number = std::complex<double>;
using testing::HasSubstr;

/// The value and then the gradient.
std::vector<Number> jet(const FormulaPotential& formula, const std::vector<double>& point) {
  const std::size_t d = formula.traits().dimensions;
  Buffer<double> x(d, column_block);
  for (std::size_t i = 0; i < d; ++i) std::fill_n(x[i], column_block, point.at(i));
  Buffer<double> re(1 + d, column_block);
  Buffer<double> im(1 + d, column_block);
  formula.evaluate({x.view(), column_block, {re[0], im[0]}, {re.view().from_row(1), im.view().from_row(1)}});
  std::vector<Number> out(1 + d);
  for (std::size_t n = 0; n <= d; ++n) out[n] = {re[n][column_block - 1], im[n][column_block - 1]};
  return out;
}

Number value_of(const std::string& text, const std::vector<double>& point = {2.0, 3.0, 5.0}) {
  return jet(FormulaPotential(text, {}), point)[0];
}

std::string refusal_of(const std::string& text, const Parameters& parameters = {}) {
  return support::refusal([&] { return FormulaPotential(text, parameters); });
}

std::string repeated(const std::string& text, std::size_t count) {
  std::string all;
  for (std::size_t n = 0; n < count; ++n) all += text;
  return all;
}

constexpr double x = 0.7;
constexpr double y = -1.3;

/// Checks the value at (x, y) on every target, and the gradient against central differences.
void expect_formula(const std::string& text, Number expected) {
  SCOPED_TRACE(text);
  const FormulaPotential formula(text, {});
  support::for_each_target([&] {
    const std::vector<Number> exact = jet(formula, {x, y});
    EXPECT_LT(std::abs(exact[0] - expected), 1e-13 * (1.0 + std::abs(expected))) << exact[0] << expected;
    for (std::size_t i = 0; i + 1 < exact.size(); ++i) {
      const double dx = i == 0 ? 1e-6 : 0.0;
      const double dy = 1e-6 - dx;
      const Number slope = (jet(formula, {x + dx, y + dy})[0] - jet(formula, {x - dx, y - dy})[0]) / 2e-6;
      EXPECT_LT(std::abs(exact[1 + i] - slope), 1e-7 * (1.0 + std::abs(slope))) << exact[1 + i] << slope;
    }
  });
}

TEST(Formula, OperatorsBindAsInMathematics) {
  const std::pair<const char*, double> cases[]{
      {"1 + x*y", 7}, {"(1 + x)*y", 9}, {"z - y - x", 0}, {"12/x/y", 2},  {"-x^2", -4},  {"x^y^2", 512},
      {"x**y", 8},    {"x^-2", 0.25},   {"x^-1*y", 1.5},  {"x - -y", 5},  {"+x*-y", -6}, {"(-x)^3", -8},
      {"010*x", 20},  {".5e1*x", 10},   {"x^0 + 0^0", 2}, {"-(y - z)", 2}};
  for (const auto& [text, value] : cases) EXPECT_NEAR(value_of(text).real(), value, 1e-12) << text;
}

TEST(Formula, RealFunctionsHaveTheirValuesAndGradients) {
  expect_formula("exp(x*y) + log(x) - sqrt(x - y)", std::exp(x * y) + std::log(x) - std::sqrt(x - y));
  expect_formula("sin(x*y) + cos(2*x)*tan(y)", std::sin(x * y) + std::cos(2 * x) * std::tan(y));
  expect_formula("sinh(x)/cosh(y) - tanh(x + y)", std::sinh(x) / std::cosh(y) - std::tanh(x + y));
  expect_formula("atan(x/y) + erf(x*y) + abs(y)*abs(x)", std::atan(x / y) + std::erf(x * y) - y * x);
  expect_formula("min(x, y, 3) + 2*max(x, y)", y + 2 * x);
  expect_formula("x*step(x) + step(y) + step(0)", x + 0.5);
  expect_formula("mod(y, x) + mod(-1, 3)", y + 2 * x + 2);
  expect_formula("x^y + 2^y + x^1.5 + x^0.5", std::pow(x, y) + std::pow(2, y) + (x + 1) * std::sqrt(x));
  expect_formula("y^-12 - y^7 + 1/x + x/x", std::pow(y, -12) - std::pow(y, 7) + 1 / x + 1);
  expect_formula("3*x*y + 5*y*x - (x*y)^2 + x - x", 8 * x * y - x * x * y * y);
  expect_formula("pi + 0*y", std::numbers::pi);
}

TEST(Formula, ComplexFunctionsHaveTheirValuesAndGradients) {
  const Number z{x, y};
  const std::pair<const char*, Number> cases[]{
      {"exp(z)", std::exp(z)},     {"log(z)", std::log(z)},       {"sqrt(z)", std::sqrt(z)},
      {"abs(z)", std::abs(z)},     {"sin(z)", std::sin(z)},       {"cos(z)", std::cos(z)},
      {"tan(z)", std::tan(z)},     {"sinh(z)", std::sinh(z)},     {"cosh(z)", std::cosh(z)},
      {"tanh(z)", std::tanh(z)},   {"atan(z)", std::atan(z)},     {"z^3", z * z * z},
      {"z^-2", 1.0 / (z * z)},     {"z^z", std::pow(z, z)},       {"2^z", std::pow(2.0, z)},
      {"z^1.5", std::pow(z, 1.5)}, {"(2 + i)/z", (2.0 + 1i) / z}, {"log(-z)", std::log(-z)}};
  for (const auto& [pattern, value] : cases) {
    std::string text;
    for (const char c : std::string(pattern)) text += c == 'z' ? "(x + i*y)" : std::string(1, c);
    expect_formula(text, value);
  }
}

TEST(Formula, ConstantsAreFoldedToWhatTheTapeGives) {
  for (const char* name :
       {"exp", "log", "sqrt", "abs", "sin", "cos", "tan", "sinh", "cosh", "tanh", "atan", "erf", "step"}) {
    const Number folded = evaluate_constant(fmt::format("{}(0.7)", name));
    EXPECT_LT(std::abs(folded - value_of(fmt::format("{}(x)", name), {0.7})), 1e-14) << name;
  }
  EXPECT_EQ(evaluate_constant("i^2 + a*i", {{"a", 3.0}}), Number(-1.0, 3.0));
  EXPECT_THAT(support::refusal([] { evaluate_constant("2*x"); }), HasSubstr("not a constant"));
}

TEST(Formula, TheRootAndLogarithmOfANegativeRealAreUndefined) {
  for (const char* text : {"sqrt(-x)", "log(-x)", "(-x)^1.5", "min(sqrt(-x), 1)", "step(log(-x))"})
    EXPECT_TRUE(std::isnan(value_of(text).real())) << text;
}

TEST(Formula, ACoordinateHasThreeNamesAndTheHighestSetsTheDimension) {
  EXPECT_EQ(value_of("x + x1 + x[1] + 10*(y + x2 + x[1 + 1]) + 100*(z + x3)"), 1096.0);
  EXPECT_EQ(FormulaPotential("x + x12", {}).traits().dimensions, 12U);
  EXPECT_EQ(FormulaPotential("7", {}).traits().dimensions, 1U);
}

TEST(Formula, SumsIncludeBothEndsAndMayNest) {
  EXPECT_EQ(value_of("sum(k, 1, 3, k*x[k])"), 23.0);
  EXPECT_EQ(value_of("sum(j, 1, 3, sum(k, j + 1, 3, x[j]*x[k]))"), 31.0);
  EXPECT_EQ(value_of("sum(k, 1, 3, (x[mod(k, 3) + 1] - x[k])^2)"), 14.0);
  EXPECT_EQ(value_of("x + sum(k, 2, 1, x[k])"), 2.0);
}

TEST(Formula, ASumsIndexHidesEveryOtherMeaningInsideOnly) {
  EXPECT_EQ(value_of("sum(i, 1, 2, i*x[i]) + i"), Number(8.0, 1.0));
  EXPECT_EQ(value_of("sum(y, 1, 2, y) + sum(k, 1, 2, sum(k, 5, 5, k))"), 13.0);
  EXPECT_EQ(evaluate_constant("sum(a, 1, 2, a) + a", {{"a", 10.0}}), 13.0);
}

TEST(Formula, ParametersMayBeComplexAndTheirUseIsRecorded) {
  const FormulaPotential formula("depth*x", {{"depth", 1.0 + 2i}, {"spare", 1.0}});
  EXPECT_EQ(jet(formula, {2.0})[0], 2.0 + 4i);
  EXPECT_THAT(formula.parameters_used(), testing::ElementsAre("depth"));
}

TEST(Formula, CommentsLineBreaksAndTypesetCharactersAreRead) {
  EXPECT_EQ(value_of("# a well\r\nx^2 # the trap\n\t\u2212\u00A0y\n"), 1.0);
}

TEST(Formula, TraitsTellOfKinksStepsAndImaginaryParts) {
  const auto traits = [](const char* text) { return FormulaPotential(text, {}).traits(); };
  EXPECT_TRUE(traits("exp(x)*abs(-2)").is_smooth);
  EXPECT_FALSE(traits("abs(x)").is_smooth);
  EXPECT_FALSE(traits("max(x, 0)").has_steps);
  EXPECT_TRUE(traits("mod(x, 1)").has_steps);
  EXPECT_TRUE(traits("i*x^3").is_complex);
  EXPECT_FALSE(traits("(i*x)^2").is_complex);
}

TEST(Formula, MistakesAreRefusedWithTheirCauseAndPlace) {
  const std::pair<const char*, const char*> cases[]{
      {" # nothing", "The formula is empty"},
      {"x +", "Unexpected end at column 4"},
      {"2x", "column 2 of the formula; put an operator"},
      {"(x", "')' should come here"},
      {"x[1", "']' should come here"},
      {"x)", "Unexpected ')' at column 2"},
      {"x +\n  * y", "line 2, column 3"},
      {"x \u2212 \u03B1", "Unexpected '\u03B1' at column 5"},
      {"1e999*x", "out of range"},
      {"x + .", "malformed"},
      {"x + depth", "Unknown name 'depth' at column 5"},
      {"ln(x)", "Unknown function 'ln'"},
      {"sin(x, y)", "sin takes 1 argument, not 2"},
      {"min(x)", "min takes 2 arguments"},
      {"sum(k, 1, x[k])", "sum takes 4 arguments"},
      {"sum(2, 1, 2, x)", "index must be a name"},
      {"sum(k, 1, x, k)", "bound must be a constant whole number"},
      {"x[1.5]", "index must be a constant whole number"},
      {"y[1]", "'y' can't take an index"},
      {"x0", "no coordinate 0"},
      {"sum(k, 1, 3, x[k - 1])", "no coordinate 0"},
      {"x/0", "undefined or not finite"},
      {"x + sqrt(-1)", "undefined or not finite at column 5"},
      {"erf(i*x)", "erf needs a real argument"},
      {"max(i, x)", "max needs a real argument"}};
  for (const auto& [text, cause] : cases) EXPECT_THAT(refusal_of(text), HasSubstr(cause)) << text;
  for (const char* name : {"pi", "i", "x", "x7"})
    EXPECT_THAT(refusal_of("1", {{name, 1.0}}), HasSubstr("already has a meaning")) << name;
}

TEST(Formula, NestingIsLimitedWhateverItsKind) {
  const std::size_t allowed = max_formula_nesting - 1;
  EXPECT_EQ(value_of(repeated("(", allowed) + "x" + repeated(")", allowed)), 2.0);
  for (const char* opening : {"(", "-", "x^", "sin(", "x["})
    EXPECT_THAT(refusal_of(repeated(opening, 10'000) + "x"), HasSubstr("nesting is too deep")) << opening;
}

TEST(Formula, LengthAndDimensionsAreLimited) {
  EXPECT_THAT(refusal_of(std::string(max_formula_bytes, ' ') + "x"), HasSubstr("too long"));
  EXPECT_EQ(FormulaPotential(fmt::format("x{}", max_dimensions), {}).traits().dimensions, max_dimensions);
  EXPECT_THAT(refusal_of(fmt::format("x{}", max_dimensions + 1)), HasSubstr("no coordinate"));
  EXPECT_THAT(refusal_of("x" + repeated("9", 400)), HasSubstr("no coordinate"));
}

TEST(Formula, ExpansionIsLimited) {
  for (const char* text : {"sum(k, 1, 1e300, x)", "sum(j, 1, 1e4, sum(k, 1, 1e4, j))"})
    EXPECT_THAT(refusal_of(text), HasSubstr("grows too large")) << text;
}

TEST(Formula, AForceFieldOfThousandsOfTermsIsWellWithinTheLimits) {
  std::string text = "0";
  double expected = 0.0;
  const std::vector<double> point{0.1, -0.2, 0.3, 0.4, -0.5, 0.6, 0.7, 0.8, -0.9, 1.0, 1.1, 1.2};
  for (std::size_t n = 0; n < 5000; ++n) {
    text += fmt::format(" + {}*x{}*x{}^2*x{}", n, 1 + n % 12, 1 + n / 12 % 12, 1 + n / 144 % 12);
    expected +=
        static_cast<double>(n) * point[n % 12] * std::pow(point[n / 12 % 12], 2) * point[n / 144 % 12];
  }
  EXPECT_NEAR(value_of(text, point).real(), expected, 1e-11 * expected);
}

}  // namespace
}  // namespace pathsum
