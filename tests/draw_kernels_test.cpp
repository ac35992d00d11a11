#include "generator/draw_kernels.hpp"

#include "generator/start_density.hpp"
#include "potential/formula.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

using support::normal_buffer;
using Floats = std::vector<float>;

constexpr std::size_t paths = column_block;
constexpr draw::Scales scales{0.2F, -0.3F, 1.1F, 2.0F, 0.7F, 0.1F, 0.4F, 0.6F, 0.9F, 0.8F};

Floats flat(const Buffer<float>& buffer) { return {buffer.data(), buffer.data() + buffer.size()}; }
double log_normal(double z) { return -0.5 * (z * z + std::log(2.0 * std::numbers::pi)); }

template <class Kernel>
void expect_same_on_every_target(Kernel kernel) {
  std::vector<Floats> results;
  support::for_each_target([&] { results.push_back(kernel()); });
  const Floats& scalar = results.back();
  for (const Floats& result : results) {
    for (std::size_t n = 0; n < scalar.size(); ++n)
      ASSERT_NEAR(result[n], scalar[n], 1e-4 * (1.0 + std::abs(scalar[n]))) << n;
  }
}

/// One coordinate's skewed step, with inputs that a test may move before it runs.
struct Skewed {
  Buffer<float> skip = normal_buffer<float>(1, draw::skip_parameters, 1, 0.3);
  Buffer<float> features = normal_buffer<float>(draw::feature_count, paths, 2);
  Buffer<float> outputs = normal_buffer<float>(3, paths, 3, 0.5);
  Buffer<float> noise = normal_buffer<float>(1, paths, 4);
  Buffer<float> log_ratio{1, paths};
  Buffer<float> by_skip{draw::skip_parameters, paths};

  Skewed& run() {
    draw::skewed_step({&scales,
                       skip.data(),
                       features.view(),
                       outputs.view(),
                       noise.view(),
                       log_ratio.data(),
                       {by_skip.data(), paths},
                       1,
                       paths});
    return *this;
  }
  [[nodiscard]] double point(std::size_t c) const { return noise[0][c]; }
  [[nodiscard]] double log_density(std::size_t c) const { return log_normal(point(c)) - log_ratio[0][c]; }
};

struct Slopes {
  std::vector<double> point;
  std::vector<double> log_density;
};

/// Central differences at fixed noise, for `count` inputs that start where `input` points.
template <class Input>
Slopes skewed_slopes(Input input, std::size_t count) {
  constexpr float step = 0.01F;
  Skewed up;
  Skewed down;
  for (std::size_t n = 0; n < count; ++n) {
    input(up)[n] += step;
    input(down)[n] -= step;
  }
  up.run();
  down.run();
  Slopes slopes;
  for (std::size_t c = 0; c < paths; ++c) {
    slopes.point.push_back((up.point(c) - down.point(c)) / (2 * step));
    slopes.log_density.push_back((up.log_density(c) - down.log_density(c)) / (2 * step));
  }
  return slopes;
}

Slopes slopes_by_noise() {
  return skewed_slopes([](Skewed& step) { return step.noise.data(); }, paths);
}

TEST(SkewedStep, ReportsTheDensityOfItsMap) {
  const Slopes by_noise = slopes_by_noise();
  const Skewed before;
  Skewed after;
  after.run();
  for (std::size_t c = 0; c < paths; ++c)
    EXPECT_NEAR(after.log_density(c), log_normal(before.point(c)) - std::log(by_noise.point[c]), 2e-4);
}

TEST(SkewedStep, DerivativesAreThoseOfTheLogDensityAtAFixedPoint) {
  const Slopes by_noise = slopes_by_noise();
  const auto expect_derivatives = [&](const float* reported, const Slopes& moved) {
    for (std::size_t c = 0; c < paths; ++c) {
      const double fixed =
          moved.log_density[c] - by_noise.log_density[c] / by_noise.point[c] * moved.point[c];
      EXPECT_NEAR(reported[c], fixed, 2e-3 * (1.0 + std::abs(fixed)));
    }
  };
  Skewed exact;
  exact.run();
  for (std::size_t row = 0; row < 3; ++row)
    expect_derivatives(exact.outputs[row], skewed_slopes([&](Skewed& s) { return s.outputs[row]; }, paths));
  for (std::size_t p = 0; p < draw::skip_parameters; ++p)
    expect_derivatives(exact.by_skip[p], skewed_slopes([&](Skewed& s) { return s.skip.data() + p; }, 1));
}

constexpr std::size_t components = 3;

/// Draws into `points` if there are uniforms; returns -ln density, and leaves derivatives in `outputs`.
Floats mixture(Buffer<float>& outputs, Floats& points, const float* uniform = nullptr) {
  Floats log_ratio(points.size());
  draw::mixture_step({outputs.view(), components, 0.9F, 0.6F, 0.05F, uniform, points.data(), log_ratio.data(),
                      false, true, points.size()});
  return log_ratio;
}

TEST(MixtureStep, DerivativesAreThoseOfTheLogDensity) {
  Floats points = normals({6}, paths);
  const auto log_ratio = [&](std::size_t row, float shift) {
    Buffer<float> outputs = normal_buffer<float>(3 * components, paths, 5, 0.7);
    for (std::size_t c = 0; c < paths; ++c) outputs[row][c] += shift;
    return mixture(outputs, points);
  };
  Buffer<float> derivatives = normal_buffer<float>(3 * components, paths, 5, 0.7);
  mixture(derivatives, points);
  for (std::size_t row = 0; row < 3 * components; ++row) {
    const Floats up = log_ratio(row, 0.005F);
    const Floats down = log_ratio(row, -0.005F);
    for (std::size_t c = 0; c < paths; ++c) EXPECT_NEAR(derivatives[row][c], (down[c] - up[c]) / 0.01, 2e-3);
  }
}

TEST(MixtureStep, DrawsFromTheDensityItReports) {
  constexpr std::size_t count = 1 << 15;
  Buffer<float> outputs = normal_buffer<float>(3 * components, count, 5, 0.7);
  Floats points = normals({6}, count);
  const Floats log_ratio = mixture(outputs, points, uniforms({7}, count).data());
  double total = 0.0;
  for (std::size_t c = 0; c < count; ++c) total += std::exp(log_normal(points[c]) + log_ratio[c]);
  EXPECT_NEAR(total / count, 1.0, 0.02);
}

TEST(DrawKernels, EveryTargetStepsAsTheScalarOneDoes) {
  expect_same_on_every_target([] { return flat(Skewed().run().noise); });
  expect_same_on_every_target([] { return flat(Skewed().run().log_ratio); });
  expect_same_on_every_target([] { return flat(Skewed().run().outputs); });
  expect_same_on_every_target([] {
    Buffer<float> outputs = normal_buffer<float>(3 * components, paths, 5, 0.7);
    Floats points = normals({6}, paths);
    Floats all = mixture(outputs, points, uniforms({7}, paths).data());
    for (const Floats& part : {points, flat(outputs)}) all.insert(all.end(), part.begin(), part.end());
    return all;
  });
}

TEST(DrawKernels, EveryTargetBlendsAndMakesFeaturesAsTheScalarOneDoes) {
  expect_same_on_every_target([] {
    Buffer<float> in = normal_buffer<float>(5, paths, 8, 3.0);
    const auto row = [&](std::size_t n) { return in.view().from_row(n); };
    draw::blend({&scales.gain, row(0), &scales.context, row(1), row(1), 1, paths});
    in[2][0] = HUGE_VALF;  // the force of a wall
    Buffer<float> out(draw::feature_count, paths);
    draw::features({&scales, row(0), row(1), row(2), row(3), row(4), out.view(), 1, paths});
    return flat(out);
  });
}

class StartDensityOverFourWells : public testing::Test {
 protected:
  StartDensityOverFourWells() {
    density.initialise(parameters);
    const Floats noise = normals({9}, parameters.size());
    for (std::size_t p = 0; p < parameters.size(); ++p) parameters[p] += 0.1F * noise[p];
    const RandomKey key{10};
    density.draw(parameters.data(), &key, points, drawn_ratio.data(), {derivatives.data(), paths});
  }

  static Guide guide() {
    const System system{
        std::make_shared<FormulaPotential>("(x^2 - 2)^2 + (y^2 - 2)^2 + 0.2*x*y", Parameters{}),
        Vector::Ones(2), Vector::Constant(2, -HUGE_VAL), Vector::Constant(2, HUGE_VAL)};
    return guide_over_wells(system, survey(system).wells, 1.0);
  }

  Floats log_ratio(std::size_t moved, float shift) {
    Floats changed = parameters;
    changed[moved] += shift;
    Buffer<float> copy(2, paths);
    copy.copy_from(points);
    Floats out(paths);
    density.draw(changed.data(), nullptr, copy, out.data());
    return out;
  }

  StartDensity density{guide(), 1.0};
  Floats parameters = Floats(2 * density.parameters_per_coordinate());
  Buffer<float> points{2, paths};
  Floats drawn_ratio = Floats(paths);
  Buffer<float> derivatives{parameters.size(), paths};
};

TEST_F(StartDensityOverFourWells, EvaluatesItsOwnDrawsAlike) {
  EXPECT_THAT(log_ratio(0, 0.0F), testing::Pointwise(testing::FloatNear(1e-4F), drawn_ratio));
}

TEST_F(StartDensityOverFourWells, DerivativesAreThoseOfTheLogDensity) {
  for (std::size_t p = 0; p < parameters.size(); ++p) {
    const Floats up = log_ratio(p, 0.002F);
    const Floats down = log_ratio(p, -0.002F);
    for (std::size_t c = 0; c < paths; ++c)
      ASSERT_NEAR(derivatives[p][c], (down[c] - up[c]) / 0.004, 5e-3 * (1.0 + std::abs(derivatives[p][c])))
          << p;
  }
}

}  // namespace
}  // namespace pathsum
