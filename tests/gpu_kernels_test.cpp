// The device-side kernels against the SIMD ones, and the emulator's own strictness.
#include "gpu_support.hpp"
#include "lanes/copy.hpp"
#include "nn/network.hpp"
#include "potential/fence.hpp"
#include "potential/formula.hpp"

namespace pathsum {
namespace {

using testing::HasSubstr;

constexpr std::size_t width = 3 * column_block;  // not a whole number of blocks

template <class T>
Buffer<T> noise(std::size_t rows, std::uint64_t stream, double scale = 1.0) {
  Buffer<T> buffer(rows, width);
  buffer.edit([&](Buffer<T>& host) { host = support::normal_buffer<T>(rows, width, stream, scale); });
  return buffer;
}

/// Everything that some work leaves in its buffers.
struct Outcome {
  std::vector<double> values;

  template <class T>
  void keep(const Buffer<T>& buffer) {
    values.insert(values.end(), buffer.on_host().data(), buffer.on_host().data() + buffer.size());
  }
};

class GpuKernels : public support::GpuTest {
 protected:
  static void expect_agreement(double tolerance, const std::function<void(Outcome&)>& work) {
    Outcome cpu;
    Outcome gpu;
    work(cpu);
    const auto stream = Stream::open(Device::cuda);
    const Stream::Scope scope(stream.get());
    work(gpu);
    ASSERT_EQ(cpu.values.size(), gpu.values.size());
    for (std::size_t i = 0; i < cpu.values.size(); ++i) {
      const double expected = cpu.values[i];
      const double allowed = std::isfinite(expected) ? tolerance * (1.0 + std::abs(expected)) : 0.0;
      ASSERT_THAT(gpu.values[i], testing::NanSensitiveDoubleNear(expected, allowed)) << "at " << i;
    }
  }

  static void expect_same_values(const Potential& potential) {
    expect_agreement(1e-12, [&](Outcome& outcome) {
      const std::size_t d = potential.traits().dimensions;
      const Buffer<double> x = noise<double>(d, 1, 1.5);
      Buffer<double> out(2 + 2 * d, width);
      potential.evaluate({x.view(), width, {out[0], out[1]}});
      outcome.keep(out);
      potential.evaluate(
          {x.view(), width, {out[0], out[1]}, {out.view().from_row(2), out.view().from_row(2 + d)}});
      outcome.keep(out);
    });
  }
};

INSTANTIATE_TEST_SUITE_P(, GpuKernels, testing::Values(support::Gpu::emulated, support::Gpu::cuda),
                         support::gpu_name);

TEST_P(GpuKernels, DrawTheSameRandomNumbers) {
  const RandomKey key{0x123456789ABCDEF, 7, 1ULL << 40, 3};
  expect_agreement(0.0, [&](Outcome& outcome) {
    Buffer<std::uint32_t> words(5, width);
    fill_words(key, words.data(), words.size());
    outcome.keep(words);
  });
  expect_agreement(1e-5, [&](Outcome& outcome) {
    Buffer<float> values(2, width);
    fill_uniform(key, values[0], width);
    fill_normal(key, values[1], width);
    outcome.keep(values);
  });
}

TEST_P(GpuKernels, RunEveryInstructionOfATapeAlikeEvenWhereItIsUndefined) {
  for (const char* formula :
       {"exp(x)*sin(y) - cos(x*y)/cosh(z) + sinh(x) + tanh(y)*atan(z) + erf(x)", "log(x) + y",
        "sqrt(x)*abs(y)^z", "min(x, y) + max(y, log(z)) + step(x) + mod(y, 0.7)", "exp(400*x)",
        "(1 + i*x)^2.5 + log(y + i) + i*z^3"}) {
    SCOPED_TRACE(formula);
    expect_same_values(FormulaPotential(formula, {}));
  }
}

TEST_P(GpuKernels, FenceAPotential) {
  const auto cubic = std::make_shared<FormulaPotential>("x^2 + y^2 - x*y^2", Parameters{});
  const Fence fence{Vector{{0.1, -0.2}}, Vector{{0.3, 0.2}}, 0.5, 0.1};
  expect_same_values(*fenced(cubic, fence));
  expect_same_values(*fence_contact(cubic, fence));
}

TEST_P(GpuKernels, GiveEveryNetworksOutputsAndJacobian) {
  for (const Family family : {Family::mlp, Family::lstm, Family::feynmann}) {
    const Architecture shape{.family = family,
                             .inputs = 5,
                             .outputs = 3,
                             .width = 21,
                             .depth = 2,
                             .paths = 2,
                             .action_width = 6,
                             .rounding = 0.5};
    expect_agreement(2e-4, [&](Outcome& outcome) {
      const auto network = make_network<float>(shape);
      std::vector<float> parameters(network->parameter_count());
      network->initialise(parameters, {3}, 1.0F);
      Buffer<float> out(shape.outputs, width);
      Buffer<float> jacobian(parameters.size(), column_block);
      network->begin_sequence();
      for (std::uint64_t step = 0; step < 3; ++step) {
        const Buffer<float> in = noise<float>(shape.inputs, step);
        network->forward(parameters.data(), in.view(), out.view(), width);
        outcome.keep(out);
        network->backward(parameters.data(), out.view(), {jacobian.data(), column_block});
      }
      network->end_sequence(parameters.data(), {jacobian.data(), column_block});
      outcome.keep(jacobian);
    });
  }
}

TEST_P(GpuKernels, SeeATableChangeBetweenLaunches) {
  expect_agreement(1e-6, [](Outcome& outcome) {
    const Buffer<float> in = noise<float>(1, 0);
    Buffer<float> out(1, width);
    out.fill(0.5F);
    for (float weight = 1.0F; weight < 4.0F; weight += 1.0F)
      multiply(DenseProduct<float>{{&weight, 1, 1}, in.view(), out.view(), width, nullptr, true});
    outcome.keep(out);
  });
}

class EmulatedGpu : public testing::Test {
 protected:
  std::string fault(const RowCopy<float>& task) {
    try {
      copy_rows(task);
      static_cast<void>(on_device.on_host());
    } catch (const std::logic_error& error) {
      return error.what();
    }
    return "(it ran)";
  }

  Buffer<float> on_host{2, width};
  Stream stream{support::open_emulated_gpu(1 << 20)};
  Stream::Scope scope{&stream};
  Buffer<float> on_device{2, width};
};

TEST_F(EmulatedGpu, CatchesKernelsThatWouldFailOnARealOne) {
  const Rows<float> rows = on_device.view();
  EXPECT_EQ(fault({rows, rows.from_row(1), 1, width}), "(it ran)");
  EXPECT_THAT(fault({on_host.view(), rows, 1, width}), HasSubstr("the host's memory"));
  EXPECT_THAT(fault({rows, rows.from_row(1), 2, width}), HasSubstr("strayed"));
  EXPECT_THAT(fault({rows, rows.from_column(1), 1, width}) + fault({rows, rows.from_column(1), 1, width}),
              HasSubstr("raced"));
}

TEST_F(EmulatedGpu, CrashesAHostThatTouchesItsMemory) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(*static_cast<volatile float*>(on_device[0]) = 1.0F, "");
}

TEST_F(EmulatedGpu, SaysWhenItsMemoryIsFull) {
  EXPECT_THAT(support::refusal([] { Buffer<float>(1024, 1024).fill(0.0F); }),
              HasSubstr("too little free memory"));
}

}  // namespace
}  // namespace pathsum
