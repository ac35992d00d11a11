// The tape's rewriting and scheduling, against forward differentiation of the formula as written.

#include <fmt/format.h>

#include <random>
#include <valarray>

#include "potential/formula.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

constexpr std::size_t points = 2 * column_block;
constexpr std::size_t checked_point = points - 3;

/// A formula with its value and gradient at the checked point.
struct Expression {
  std::string text;
  double value = 0.0;
  std::valarray<double> gradient;
};

Expression plus(const Expression& a, double factor, const Expression& b) {
  return {fmt::format("{} + {}*({})", a.text, factor, b.text), a.value + factor * b.value,
          a.gradient + factor * b.gradient};
}

Expression times(const Expression& a, const Expression& b) {
  return {fmt::format("({})*({})", a.text, b.text), a.value * b.value,
          a.value * b.gradient + b.value * a.gradient};
}

Expression power(const Expression& a, int n) {
  return {fmt::format("({})^{}", a.text, n), std::pow(a.value, n), n * std::pow(a.value, n - 1) * a.gradient};
}

Expression sine(const Expression& a) {
  return {fmt::format("sin({})", a.text), std::sin(a.value), std::cos(a.value) * a.gradient};
}

class RandomFormulas {
 public:
  RandomFormulas(std::size_t dimensions, unsigned seed)
      : random_(seed), x_(support::normal_buffer<double>(dimensions, points, seed, 0.5)) {
    for (std::size_t i = 0; i < dimensions; ++i) {
      pool_.push_back({fmt::format("x{}", i + 1), x_[i][checked_point], constant(0.0).gradient});
      pool_.back().gradient[i] = 1.0;
    }
  }

  [[nodiscard]] Expression constant(double value) const {
    return {fmt::format("{}", value), value, std::valarray(0.0, x_.rows())};
  }
  const Expression& pick() { return pool_[random_() % pool_.size()]; }
  double factor() { return std::array{1.0, -1.0, -1.0, 2.0, 0.5, 0.3, -1.7}[random_() % 7]; }

  /// Later expressions are made of earlier ones, so they share parts.
  void grow(std::size_t count) {
    for (const std::size_t size = pool_.size() + count; pool_.size() < size;) {
      const Expression a = pick();
      const Expression b = pick();
      const double c = factor();
      const int n = 2 + static_cast<int>(random_() % 4);
      const std::array choices{plus(a, c, b),
                               plus(a, c, constant(0.6)),
                               times(a, b),
                               power(a, n),
                               sine(a),
                               power(plus(a, c, b), 2),
                               plus(power(a, 2), c, power(a, n)),
                               power(plus(constant(1.0), 1.0, power(a, 2)), -n)};
      const Expression& next = choices[random_() % choices.size()];
      if (next.text.size() < 500 && std::abs(next.value) < 3.0) pool_.push_back(next);
    }
  }

  Expression sum_of_products(std::size_t terms, std::size_t highest_degree) {
    Expression sum = times(constant(0.0), pool_[x_.rows() - 1]);
    for (std::size_t t = 0; t < terms; ++t) {
      Expression term = pick();
      for (std::size_t more = random_() % highest_degree; more > 0; --more) term = times(term, pick());
      sum = plus(sum, factor(), term);
    }
    return sum;
  }

  void check(const Expression& real, const Expression& imag) const {
    SCOPED_TRACE(real.text.substr(0, 2000));
    const FormulaPotential formula(fmt::format("{} + i*(x1 + {})", real.text, imag.text), {});
    const std::array expected{real, plus(pool_[0], 1.0, imag)};
    support::for_each_target([&] {
      for (std::size_t plane = 0; plane < formula.traits().planes(); ++plane) {
        // The other plane is not asked for.
        Buffer<double> out(2 + x_.rows(), points);
        PotentialBatch batch{x_.view(), points};
        batch.value[plane] = out[0];
        formula.evaluate(batch);
        Buffer<double> real_gradient(x_.rows(), points);
        batch.value[plane] = out[1];
        batch.gradient[0] = real_gradient.view();
        batch.gradient[plane] = out.view().from_row(2);
        formula.evaluate(batch);
        const Expression& truth = expected[plane];
        const double slack = 1e-11 * (1.0 + std::abs(truth.value) + std::abs(truth.gradient).max());
        for (std::size_t row = 0; row < out.rows(); ++row)
          ASSERT_NEAR(out[row][checked_point], row < 2 ? truth.value : truth.gradient[row - 2], slack) << row;
      }
    });
  }

 private:
  std::mt19937 random_;
  Buffer<double> x_;
  std::vector<Expression> pool_;
};

TEST(Tape, ShortFormulasWithSharedPartsKeepTheirValuesAndGradients) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    RandomFormulas formulas(1 + seed % 3, seed);
    formulas.grow(seed % 9);
    const Expression real = formulas.sum_of_products(1 + seed % 5, 2);
    formulas.check(real, formulas.sum_of_products(seed % 2, 2));
  }
}

TEST(Tape, LongSumsThatAreCutIntoPiecesKeepTheirValuesAndGradients) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    RandomFormulas formulas(30, seed);
    formulas.grow(300);
    const Expression real = formulas.sum_of_products(200, 2);
    formulas.check(times(real, sine(formulas.sum_of_products(100, 1))), real);
  }
}

TEST(Tape, FactoredPolynomialsKeepTheirValuesAndGradients) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    RandomFormulas formulas(2 + seed % 5, seed);
    formulas.grow(seed % 4);
    const Expression real = formulas.sum_of_products(150, 2 + seed % 6);
    formulas.check(real, formulas.sum_of_products(100, 3));
  }
}

/// V and dV/dx1 with every coordinate at x.
std::array<double, 2> on_the_diagonal(const char* text, double x) {
  Buffer<double> at(2, column_block);
  Buffer<double> out(3, column_block);
  at.fill(x);
  FormulaPotential(text, {}).evaluate({at.view(), column_block, {out[0]}, {out.view().from_row(1)}});
  return {out[0][0], out[1][0]};
}

TEST(Tape, ADifferenceThatIsZeroStaysExactlyZero) {
  for (const char* text : {"0.3*(x - y)", "sqrt(0.7*(x - 0.1))", "0.3*(x - 0.1)*y", "1e30*(x - y)^2"})
    EXPECT_EQ(on_the_diagonal(text, 0.1)[0], 0.0) << text;
}

TEST(Tape, AFractionalPowerHasTheRightSlopeAtZero) {
  EXPECT_EQ(on_the_diagonal("x^1.5", 0.0)[1], 0.0);
  EXPECT_EQ(on_the_diagonal("x^0.7", 0.0)[1], HUGE_VAL);
  EXPECT_EQ(on_the_diagonal("x^-0.7", 0.0)[1], -HUGE_VAL);
}

TEST(Tape, ALatticeOrAForceFieldTakesFewInstructionsATerm) {
  const auto operations = [](const char* text) { return FormulaPotential(text, {}).traits().operations; };
  EXPECT_LT(operations("sum(k, 1, 64, 0.3*x[k]^4 - x[k]^2 + 0.7*(x[mod(k, 64) + 1] - x[k])^2)"), 4.2 * 64);
  EXPECT_LT(
      operations("sum(a, 1, 12, sum(b, a, 12, sum(c, b, 12, sum(d, c, 12, (a + d)*x[a]*x[b]*x[c]*x[d]))))"),
      1.3 * 1365);
}

}  // namespace
}  // namespace pathsum
