// Whole runs of the generator on a GPU, against closed forms and the grid.
#include "gpu_support.hpp"
#include "path/action_kernels.hpp"
#include "pathsum/model.hpp"
#include "pathsum/solve.hpp"

namespace pathsum {
namespace {

using support::covers;
using support::is_ok;
using support::refusal;
using testing::HasSubstr;

constexpr const char* double_well = "0.05*x^4 - x^2";

Options on_gpu(double tolerance, NetworkKind network = NetworkKind::automatic) {
  return {.method = Method::generator, .tolerance = tolerance, .device = Device::cuda, .network = network};
}

class GpuGenerator : public support::GpuTest {
 protected:
  /// The emulator is slow, and a real GPU should show its wide tiles.
  static Options options(double tolerance, NetworkKind network = NetworkKind::automatic) {
    return on_gpu(GetParam() == support::Gpu::cuda ? 0.1 * tolerance : tolerance, network);
  }

  static void expect_grids_kernel(const Problem& problem, const KernelPoint& point, const Options& options) {
    const Estimate truth = kernel(problem, {point}, {.method = Method::grid})[0].log_kernel.value();
    const Result result = kernel(problem, {point}, options)[0];
    EXPECT_TRUE(is_ok(result));
    EXPECT_TRUE(covers(result.log_kernel, truth.number(), 4.0 * truth.error()));
  }
};

INSTANTIATE_TEST_SUITE_P(, GpuGenerator, testing::Values(support::Gpu::emulated, support::Gpu::cuda),
                         support::gpu_name);

TEST_P(GpuGenerator, GivesMehlersKernel) {
  const Result result = kernel({.potential = "0.5*x^2 + 8*y^2", .mass = {1.0, 4.0}},
                               {{{-1.0, 0.0}, {2.0, 0.5}, 1.5}}, options(0.01))[0];
  EXPECT_TRUE(covers(result.log_kernel,
                     support::oscillator_log_kernel(-1.0, 2.0, 1.5) +
                         support::oscillator_log_kernel(0.0, 0.5, 1.5, 2.0, 4.0),
                     1e-5));
}

TEST_P(GpuGenerator, AgreesWithTheGridOnAllOfThermodynamics) {
  const Problem problem{"x^4 + 0.5*x + y^2 + 0.5*x*y"};
  Options chosen = options(0.01, NetworkKind::mlp);
  chosen.observables = {"x^2"};
  const Result paths = thermo(problem, {1.5}, chosen)[0];
  const Result grid = thermo(problem, {1.5}, {.method = Method::grid, .observables = {"x^2"}})[0];
  EXPECT_TRUE(is_ok(paths));
  for (const auto field : {&Result::log_z, &Result::energy, &Result::kinetic_energy, &Result::heat_capacity})
    EXPECT_TRUE(covers(paths.*field, (grid.*field)->value));
  EXPECT_TRUE(covers(paths.observables.at(0).mean, grid.observables.at(0).mean.value));
}

TEST_P(GpuGenerator, TrainsEveryNetworkToTunnel) {
  for (const NetworkKind network :
       {NetworkKind::automatic, NetworkKind::mlp, NetworkKind::lstm, NetworkKind::feynmann}) {
    SCOPED_TRACE(name_of(network));
    expect_grids_kernel({"0.25*x^4 - x^2"}, {{-1.4}, {1.4}, 2.0}, options(0.03, network));
  }
}

TEST_P(GpuGenerator, CarriesThePhaseOfAComplexPotential) {
  expect_grids_kernel({"x^2 + 0.1*x^4 + 0.5*i*x"}, {{0.0}, {1.0}, 1.5}, options(0.01));
}

TEST_P(GpuGenerator, KeepsPathsWithinWalls) {
  expect_grids_kernel({.potential = "x^2", .domain = {{0.0, 2.0}}}, {{0.5}, {1.0}, 0.5}, options(0.02));
}

TEST_P(GpuGenerator, SumsOverSeparateWells) {
  const Problem problem{"(x^2 - 9)^2 + 0.1*x"};
  const Result result = thermo(problem, {0.5}, options(0.02))[0];
  EXPECT_TRUE(covers(result.log_z, thermo(problem, {0.5}, {.method = Method::grid})[0].log_z->value));
}

TEST_P(GpuGenerator, ResamplesALongPath) {
  const Result result = thermo({"x^4 + y^4"}, {24.0}, options(0.2, NetworkKind::gaussian))[0];
  EXPECT_TRUE(covers(result.log_z, 2.0 * thermo({"x^4"}, {24.0}, {.method = Method::grid})[0].log_z->value));
  EXPECT_FALSE(result.variational_bound) << "it has not resampled";
}

TEST_P(GpuGenerator, TrainsOnTheSegmentsOfALongPath) {
  const KernelPoint point{{0.0}, {0.5}, 30.0};
  Options chosen = options(0.05);
  chosen.slices = 400;
  const Result result = kernel({"x^4"}, {point}, chosen)[0];
  EXPECT_TRUE(
      covers(result.log_kernel, kernel({"x^4"}, {point}, {.method = Method::grid})[0].log_kernel->value));
  EXPECT_FALSE(result.variational_bound) << "it has not resampled";
}

TEST_P(GpuGenerator, FindsTheGroundStateOfAFencedWell) {
  const Problem problem{"0.5*x^2 - 0.03*x^3"};
  const Result result = ground(problem, options(0.01))[0];
  EXPECT_EQ(result.status, Status::metastable);
  EXPECT_TRUE(covers(result.energy, ground(problem, {.method = Method::grid})[0].energy->value));
}

TEST_P(GpuGenerator, DrawsThePathsThatTheCpuDraws) {
  Options chosen = on_gpu(0.05, NetworkKind::gaussian);
  chosen.slices = 16;
  const Paths gpu = paths({"x^4"}, {{0.0}, {1.0}, 1.0}, 100, chosen);
  chosen.device = Device::cpu;
  const Paths cpu = paths({"x^4"}, {{0.0}, {1.0}, 1.0}, 100, chosen);
  EXPECT_THAT(gpu.positions, testing::Pointwise(testing::DoubleNear(1e-4), cpu.positions));
  EXPECT_THAT(gpu.log_weights, testing::Pointwise(testing::DoubleNear(1e-4), cpu.log_weights));
}

TEST_P(GpuGenerator, GivesTheSameDigitsOnAnyNumberOfThreads) {
  Options chosen = options(0.02, NetworkKind::mlp);
  const double on_all = kernel({"x^4"}, {{{0.0}, {1.0}, 1.0}}, chosen)[0].log_kernel->value;
  chosen.threads = 1;
  EXPECT_EQ(kernel({"x^4"}, {{{0.0}, {1.0}, 1.0}}, chosen)[0].log_kernel->value, on_all);
}

TEST_P(GpuGenerator, WidensItsTilesAndKeepsATrueErrorBar) {
  const double truth = kernel({"x^4"}, {{{0.0}, {0.5}, 1.0}}, {.method = Method::grid})[0].log_kernel->value;
  const Options chosen = options(3e-4, NetworkKind::gaussian);
  const Result result = kernel({"x^4"}, {{{0.0}, {0.5}, 1.0}}, chosen)[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.log_kernel, truth));
  EXPECT_GE(result.convergence.front().paths, 32 * 2048);
  // These paths are independent, so their own scatter gives the error too.
  const double expected =
      std::sqrt((1.0 / *result.effective_fraction - 1.0) / static_cast<double>(*result.paths));
  EXPECT_NEAR(result.log_kernel->statistical / expected, 1.0, 0.35);
}

TEST_P(GpuGenerator, TrainsAndAsksAModel) {
  const Problem problem{"x^2 + 0.2*x^4"};
  const KernelPoint point{{-0.5}, {0.5}, 0.8};
  const Model model = train(problem, {{{-1.0, 1.0}}, {0.5, 1.0}}, options(0.1));
  EXPECT_TRUE(covers(model.kernel({point}, {}, options(0.01))[0].log_kernel,
                     kernel(problem, {point}, {.method = Method::grid})[0].log_kernel->value));
}

/// An emulated GPU with a fault: it drops the kernel that weighs a slice.
class ForgetfulGpu final : public Driver {
 public:
  void* allocate(std::size_t bytes) override { return gpu_->allocate(bytes); }
  void release(void* memory) noexcept override { gpu_->release(memory); }
  void clear(void* memory, std::size_t bytes) override { gpu_->clear(memory, bytes); }
  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override {
    gpu_->copy(to, from, bytes, direction);
  }
  void launch(std::type_index type, const void* task, std::size_t threads) override {
    if (type != typeid(action::Weighing)) gpu_->launch(type, task, threads);
  }

 private:
  std::unique_ptr<Driver> gpu_ = support::open_emulated_gpu();
};

TEST(GpuRefusal, StopsARunOnAGpuThatDisagreesWithTheCpu) {
  const support::GpuSubstitute faulty([] { return std::make_unique<ForgetfulGpu>(); });
  EXPECT_THAT([] { thermo({double_well}, {1.0}, on_gpu(0.01)); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("disagree")));
}

TEST(GpuRefusal, NamesALackOfMemory) {
  const support::GpuSubstitute small([] { return support::open_emulated_gpu(8192); });
  EXPECT_THAT(refusal([] { thermo({double_well}, {1.0}, on_gpu(0.01)); }),
              HasSubstr("too little free memory"));
}

TEST(GpuRefusal, NamesAPotentialThatItCannotRun) {
  const Problem problem{.callback = Callback{.value = [](std::span<const double>, std::span<double> values) {
                          std::ranges::fill(values, 0.0);
                        }}};
  EXPECT_THAT(refusal([&] { kernel(problem, {{{0.0}, {1.0}, 1.0}}, on_gpu(0.01)); }),
              HasSubstr("Only a formula"));
}

}  // namespace
}  // namespace pathsum
