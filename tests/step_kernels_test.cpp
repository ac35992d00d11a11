#include "generator/step_kernels.hpp"

#include "linalg/matrix.hpp"
#include "nn/network.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

using support::expect_same_on_every_target;
using support::flat;
using support::normal_buffer;

constexpr std::size_t paths = column_block;
constexpr std::size_t rows = 2;
constexpr draw::Scales scale{0.2F, -0.3F, 1.1F, 2.0F, 0.7F, 0.1F, 0.4F, 0.6F, 0.9F, 0.8F};
constexpr std::array scales{scale, scale};
constexpr std::array<draw::Neighbour, rows> neighbours{{{1, 0.7F}, {0, -0.5F}}};
constexpr std::size_t distortion_term = draw::lone_terms + 3;

/// Two neighbours' step, with inputs that a test may move before it runs.
struct Step {
  Buffer<float> coefficients = normal_buffer<float>(rows, draw::term_count, 1, 0.1);
  Buffer<float> features = normal_buffer<float>(draw::feature_count, rows* paths, 2, 0.8);
  Buffer<float> outputs = normal_buffer<float>(draw::output_count, rows* paths, 3, 0.3);
  Buffer<float> noise = normal_buffer<float>(rows, paths, 4);
  Buffer<float> scratch{rows + 1, paths};
  Buffer<float> log_ratio{1, paths};
  Buffer<float> by_shared{draw::time_functions * draw::term_count, paths};
  Buffer<float> by_own{rows * draw::own_terms, paths};

  explicit Step(float distortion) { coefficients[1][distortion_term] = distortion; }

  Step& run(bool is_training = true, std::size_t count = rows) {
    draw::skewed_step({.scales = scales.data(),
                       .coefficients = coefficients.data(),
                       .neighbours = neighbours.data(),
                       .neighbour_count = 1,
                       .features = features.view(),
                       .outputs = outputs.view(),
                       .noise = noise.view(),
                       .scratch = scratch.view(),
                       .log_ratio = log_ratio.data(),
                       .shared_sink = {is_training ? by_shared.data() : nullptr, paths},
                       .own_sink = {by_own.data(), paths},
                       .rows = count,
                       .columns = paths});
    return *this;
  }
  [[nodiscard]] Eigen::Vector2d point(std::size_t c) const { return {noise[0][c], noise[1][c]}; }
  [[nodiscard]] double log_density(std::size_t c) const {
    return -0.5 * point(c).squaredNorm() - log_ratio[0][c];
  }
};

/// Of the point and then of ln density, for each path.
using Slopes = std::vector<Eigen::Vector3d>;

/// Central differences at fixed noise; `move` adds an amount to some inputs.
template <class Move>
Slopes slopes(float distortion, Move move) {
  constexpr float amount = 0.004F;
  Step up(distortion);
  Step down(distortion);
  move(up, amount);
  move(down, -amount);
  up.run();
  down.run();
  Slopes found(paths);
  for (std::size_t c = 0; c < paths; ++c) {
    found[c] << up.point(c) - down.point(c), up.log_density(c) - down.log_density(c);
    found[c] /= 2.0 * amount;
  }
  return found;
}

void add_to_paths(float* row, float amount) {
  for (std::size_t c = 0; c < paths; ++c) row[c] += amount;
}

std::vector<Eigen::Matrix<double, 3, 2>> slopes_by_noise(float distortion) {
  std::vector<Eigen::Matrix<double, 3, 2>> found(paths);
  for (Index i = 0; i < Index{rows}; ++i) {
    const Slopes by_row =
        slopes(distortion, [&](Step& step, float amount) { add_to_paths(step.noise[i], amount); });
    for (std::size_t c = 0; c < paths; ++c) found[c].col(i) = by_row[c];
  }
  return found;
}

TEST(SkewedStep, ReportsTheDensityOfItsMap) {
  const auto by_noise = slopes_by_noise(0.3F);
  const Step before(0.3F);
  Step after(0.3F);
  after.run();
  for (std::size_t c = 0; c < paths; ++c) {
    const double volume = by_noise[c](0, 0) * by_noise[c](1, 1) - by_noise[c](0, 1) * by_noise[c](1, 0);
    EXPECT_NEAR(after.log_density(c), -0.5 * before.point(c).squaredNorm() - std::log(volume), 5e-4);
  }
}

TEST(SkewedStep, DerivativesAreThoseOfTheLogDensityAtAFixedPoint) {
  const auto by_noise = slopes_by_noise(0.0F);
  const auto expect_derivatives = [&](const float* reported, auto move) {
    const Slopes moved = slopes(0.0F, move);
    for (std::size_t c = 0; c < paths; ++c) {
      const Eigen::Vector2d undoing =
          by_noise[c].topRows<2>().triangularView<Eigen::Lower>().solve(moved[c].head<2>());
      const double fixed = moved[c][2] - by_noise[c].row(2).dot(undoing);
      ASSERT_NEAR(reported[c], fixed, 4e-3 * (1.0 + std::abs(fixed)));
    }
  };
  Step exact(0.0F);
  exact.run();
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t o = 0; o < draw::output_count; ++o) {
      expect_derivatives(exact.outputs[o] + i * paths, [&](Step& step, float amount) {
        add_to_paths(step.outputs[o] + i * paths, amount);
      });
    }
    for (std::size_t term = 0; term < draw::own_terms; ++term) {
      expect_derivatives(exact.by_own[i * draw::own_terms + term],
                         [&](Step& step, float amount) { step.coefficients[i][term] += amount; });
    }
  }
  const std::array in_time{1.0F, scale.last_steps, scale.nearness, scale.long_nearness};
  for (std::size_t p = 0; p < exact.by_shared.rows(); ++p) {
    expect_derivatives(exact.by_shared[p], [&](Step& step, float amount) {
      for (std::size_t i = 0; i < rows; ++i)
        step.coefficients[i][p % draw::term_count] += amount * in_time[p / draw::term_count];
    });
  }
}

TEST(SkewedStep, TheMapRisesWhateverItsOutputs) {
  for (const float skew : {-1e3F, 0.0F, 1e3F}) {
    for (const float tail : {-1e3F, 1e3F}) {
      Step step(0.0F);
      step.coefficients.fill(0.0F);
      step.outputs.fill(0.0F);
      add_to_paths(step.outputs[draw::skew], skew);
      add_to_paths(step.outputs[draw::tail], tail);
      for (std::size_t c = 0; c < paths; ++c) step.noise[0][c] = 0.2F * (static_cast<float>(c) - 32.0F);
      step.run(false, 1);
      EXPECT_TRUE(std::is_sorted(step.noise[0], step.noise[0] + paths));
    }
  }
}

TEST(StepKernels, SamplingDrawsWhatTrainingDoes) {
  EXPECT_THAT(flat(Step(0.3F).run(false).noise),
              testing::Pointwise(testing::FloatNear(1e-5F), flat(Step(0.3F).run().noise)));
}

TEST(StepKernels, EveryTargetStepsAsTheScalarOneDoes) {
  for (const std::size_t count : {std::size_t{1}, rows}) {
    for (const auto part : {&Step::noise, &Step::log_ratio, &Step::outputs, &Step::by_shared})
      expect_same_on_every_target([&] { return flat(Step(0.3F).run(true, count).*part); });
  }
}

TEST(StepKernels, TheShallowNetworkIsTheMlp) {
  constexpr std::size_t units = 5;
  const auto mlp =
      make_network<float>({.inputs = draw::feature_count, .outputs = draw::output_count, .width = units});
  const std::vector<float> parameters = normals({12}, mlp->parameter_count());
  std::array<float, units> biases{};
  for (std::size_t unit = 0; unit < units; ++unit) {
    const float* weights = &parameters[unit * draw::feature_count];
    biases[unit] = parameters[units * draw::feature_count + unit] +
                   weights[draw::last_steps] * scale.last_steps + weights[draw::nearness] * scale.nearness +
                   weights[draw::long_nearness] * scale.long_nearness +
                   weights[draw::context] * scale.context;
  }
  const Buffer<float> in = normal_buffer<float>(5, paths, 8);
  const auto row = [&](std::size_t n) { return in.view().from_row(n); };
  support::for_each_target([&] {
    Buffer<float> features(draw::feature_count, paths);
    Buffer<float> expected(draw::output_count, paths);
    Buffer<float> found(draw::output_count, paths);
    draw::Features task{&scale, row(0), row(1), row(2), row(3), row(4), features.view(), {}, 1, paths};
    draw::features(task);
    mlp->forward(parameters.data(), features.view(), expected.view(), paths);
    task.network = {parameters.data(), units, biases.data(), found.view()};
    draw::features(task);
    EXPECT_THAT(flat(found), testing::Pointwise(testing::FloatNear(1e-4F), flat(expected)));
  });
}

TEST(StepKernels, EveryTargetMakesFeaturesAsTheScalarOneDoes) {
  expect_same_on_every_target([] {
    Buffer<float> in = normal_buffer<float>(5, paths, 8, 3.0);
    const auto row = [&](std::size_t n) { return in.view().from_row(n); };
    in[2][0] = HUGE_VALF;  // the force of a wall
    Buffer<float> out(draw::feature_count, paths);
    draw::features({&scale, row(0), row(1), row(2), row(3), row(4), out.view(), {}, 1, paths});
    return flat(out);
  });
}

}  // namespace
}  // namespace pathsum
