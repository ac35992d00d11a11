#pragma once

#include <cstdint>

#include "emulated_gpu.hpp"
#include "support.hpp"

namespace pathsum::support {

enum class Gpu : std::uint8_t { emulated, cuda };

inline std::string gpu_name(const testing::TestParamInfo<Gpu>& info) {
  return info.param == Gpu::cuda ? "cuda" : "emulated";
}

/// Puts another driver behind Device::cuda for as long as it lives.
class GpuSubstitute {
 public:
  explicit GpuSubstitute(std::function<std::unique_ptr<Driver>()> open) { open_gpu = std::move(open); }
  ~GpuSubstitute() { open_gpu = open_cuda; }
  GpuSubstitute(const GpuSubstitute&) = delete;
  GpuSubstitute& operator=(const GpuSubstitute&) = delete;
};

/// Runs on the emulated GPU, and on a real one where there is one.
class GpuTest : public testing::TestWithParam<Gpu> {
 protected:
  void SetUp() override {
    try {
      open_gpu();
    } catch (const InputError& error) {
      GTEST_SKIP() << error.what();
    }
  }

 private:
  GpuSubstitute substitute_{[] { return GetParam() == Gpu::cuda ? open_cuda() : open_emulated_gpu(); }};
};

}  // namespace pathsum::support
