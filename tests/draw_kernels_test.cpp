#include "generator/draw_kernels.hpp"

#include "generator/start_density.hpp"
#include "path/transform.hpp"
#include "potential/formula.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

using support::expect_same_on_every_target;
using support::flat;
using support::normal_buffer;
using Floats = std::vector<float>;

constexpr std::size_t paths = column_block;
double log_normal(double z) { return -0.5 * (z * z + std::log(2.0 * std::numbers::pi)); }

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

TEST(DrawKernels, EveryTargetDrawsFromAMixtureAsTheScalarOneDoes) {
  expect_same_on_every_target([] {
    Buffer<float> outputs = normal_buffer<float>(3 * components, paths, 5, 0.7);
    Floats points = normals({6}, paths);
    Floats all = mixture(outputs, points, uniforms({7}, paths).data());
    for (const Floats& part : {points, flat(outputs)}) all.insert(all.end(), part.begin(), part.end());
    return all;
  });
}

TEST(DrawKernels, EveryTargetBlendsAndMakesCluesAsTheScalarOneDoes) {
  expect_same_on_every_target([] {
    Buffer<float> in = normal_buffer<float>(3, paths, 8, 3.0);
    const std::array factors{0.8F, -0.9F};
    draw::blend(
        {factors.data(), in.view(), &factors[1], in.view().from_row(1), in.view().from_row(1), 1, paths});
    Buffer<float> out = normal_buffer<float>(draw::clue_count + draw::parent_count, paths, 9);
    draw::clues({in.view(), {2, 0, 1}, {0.5F, -0.2F, 0.1F}, {0.1F, 0.3F, -0.4F}, 3, out.view(), paths});
    return flat(out);
  });
}

TEST(Transform, ABandedMatrixIsSparseAndGivesTheSameProduct) {
  constexpr Index size = 12;
  Matrix band = Matrix::Constant(size, size, 1e-16);
  for (Index i = 0; i < size; ++i) {
    band(i, i) = 2.0 + static_cast<double>(i);
    band(i, (i + 1) % size) = -0.7;
    if (i % 2 == 0) band(i, (i + 5) % size) = 1e-5;
  }
  const Transform transform(band);
  EXPECT_TRUE(transform.is_sparse());
  EXPECT_FALSE(Transform(band * band).is_sparse());
  const Buffer<float> in = normal_buffer<float>(size, paths, 11);
  const Matrix expected =
      Eigen::Map<const Eigen::MatrixXf>(in.data(), paths, size).cast<double>() * band.transpose();
  support::for_each_target([&] {
    Buffer<float> out(size, paths);
    transform.apply(in, out);
    EXPECT_TRUE(
        Eigen::Map<const Eigen::MatrixXf>(out.data(), paths, size).cast<double>().isApprox(expected, 2e-7));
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
    const Options options;
    Executor executor(options);
    return guide_over_wells(system, survey(system, 1.0, executor).wells, 1.0);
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

  StartDensity density{guide(), 1.0, 0.01};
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
