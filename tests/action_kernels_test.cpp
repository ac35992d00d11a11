// Each kernel against its formula in plain scalar code, on every target.
#include "path/action_kernels.hpp"

#include "support.hpp"

namespace pathsum {
namespace {

using support::normal_buffer;

class ActionKernels : public testing::Test {
 protected:
  static constexpr std::size_t paths = column_block;
  static constexpr double first[2]{0.3, -0.4};
  static constexpr double second[2]{1.5, 0.5};
  static constexpr double low[2]{-1.5, -HUGE_VAL};
  static constexpr double high[2]{2.0, 1.0};

  [[nodiscard]] action::Stretched stretched() const { return {now.view(), before.view(), 1.25}; }
  [[nodiscard]] double offset(std::size_t i, std::size_t c) const {
    return 1.25 * now[i][c] - 0.25 * before[i][c];
  }

  Buffer<float> now = normal_buffer<float>(2, paths, 1);
  Buffer<float> before = normal_buffer<float>(2, paths, 2);
};

TEST_F(ActionKernels, PlacesStretchedPathsWithinTheWalls) {
  support::for_each_target([&] {
    Buffer<double> x(2, paths);
    action::place({stretched(), first, second, low, high, x.view(), 2, paths});
    for (std::size_t i = 0; i < 2; ++i) {
      for (std::size_t c = 0; c < paths; ++c)
        EXPECT_NEAR(x[i][c], second[i] * std::clamp(first[i] + offset(i, c), low[i], high[i]), 1e-13);
    }
  });
}

TEST_F(ActionKernels, LinksAddSpringsAndTraps) {
  support::for_each_target([&] {
    std::vector<double> out(paths, 1.0);
    action::add_links({stretched(), before.view(), second, first, out.data(), 2, paths});
    for (std::size_t c = 0; c < paths; ++c) {
      double sum = 1.0;
      for (std::size_t m = 0; m < 2; ++m)
        sum +=
            second[m] * std::pow(double{now[m][c]} - before[m][c], 2) + first[m] * std::pow(offset(m, c), 2);
      EXPECT_NEAR(out[c], sum, 1e-12);
    }
  });
}

TEST_F(ActionKernels, WallsCostTheChanceOfTouchingThemAndForbidCrossing) {
  support::for_each_target([&] {
    std::vector<double> out(paths);
    action::add_walls({{now.view(), before.view(), first, second},
                       {before.view(), now.view(), first, second},
                       low,
                       high,
                       0.5,
                       out.data(),
                       2,
                       paths});
    for (std::size_t c = 0; c < paths; ++c) {
      double chance = 1.0;
      for (std::size_t i = 0; i < 2; ++i) {
        const double a = first[i] + now[i][c] - (second[i] + before[i][c]) * 0.25 / 12.0;
        const double b = first[i] + before[i][c] - (second[i] + now[i][c]) * 0.25 / 12.0;
        if (std::min(a, b) <= low[i] || std::max(a, b) >= high[i]) chance = 0.0;
        for (const double wall : {low[i], high[i]}) chance *= -std::expm1(-4.0 * (a - wall) * (b - wall));
      }
      EXPECT_NEAR(out[c], chance == 0.0 ? action::forbidden : -std::log(chance), 1e-10);
    }
  });
}

TEST_F(ActionKernels, WeighsAComplexPotentialAgainstTheReferenceAndFlagsUndefinedValues) {
  Buffer<double> values = normal_buffer<double>(2, paths, 3);
  Buffer<double> gradients = normal_buffer<double>(4, paths, 4);
  values[1][0] = NAN;
  const PotentialBatch batch{
      {}, paths, {values[0], values[1]}, {gradients.view(), gradients.view().from_row(2)}};
  support::for_each_target([&] {
    Buffer<double> terms(2 * action::term_count, paths);
    std::vector<double> undefined(paths);
    action::weigh({batch,
                   stretched(),
                   {before.view()},
                   second,
                   first,
                   second,
                   0.7,
                   0.2,
                   terms.view(),
                   {},
                   undefined.data(),
                   2,
                   paths});
    EXPECT_EQ(undefined[0], 1.0);
    EXPECT_GE(terms[action::excess][0], action::forbidden);
    for (std::size_t c = 1; c < paths; ++c) {
      const std::complex<double> value{values[0][c], values[1][c]};
      std::complex<double> expected[action::term_count]{value - 0.7};
      expected[action::potential] = value - 0.2;
      for (std::size_t i = 0; i < 2; ++i) {
        const std::complex<double> gradient = second[i] * std::complex(gradients[i][c], gradients[2 + i][c]);
        const std::complex<double> excess = gradient - (before[i][c] + first[i]);
        expected[action::excess] -= (0.5 * before[i][c] + first[i]) * offset(i, c);
        expected[action::excess_slope] += excess * excess;
        expected[action::slope_overlap] += excess * gradient;
        expected[action::tilt] += second[i] * offset(i, c);
      }
      EXPECT_EQ(undefined[c], 0.0);
      for (std::size_t t = 0; t < action::term_count; ++t)
        EXPECT_LT(std::abs(std::complex(terms[t][c], terms[action::term_count + t][c]) - expected[t]), 1e-12);
    }
  });
}

TEST_F(ActionKernels, ExponentiatesWithPhasesAndGivesForbiddenPathsNoWeight) {
  const Buffer<double> exponents = normal_buffer<double>(2, paths, 5, 2.0);
  support::for_each_target([&] {
    Buffer<double> z(2, paths);
    z.copy_from(exponents);
    z[0][0] = -action::forbidden;
    z[1][0] = NAN;
    action::exponentiate({z[0], z[1], paths});
    EXPECT_EQ(std::complex(z[0][0], z[1][0]), 0.0);
    for (std::size_t c = 1; c < paths; ++c) {
      const std::complex<double> exact = std::exp(std::complex(exponents[0][c], exponents[1][c]));
      EXPECT_LT(std::abs(std::complex(z[0][c], z[1][c]) / exact - 1.0), 1e-14);
    }
  });
}

}  // namespace
}  // namespace pathsum
