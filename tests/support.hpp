#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numbers>
#include <sstream>
#include <string>
#include <vector>

#include "lanes/random.hpp"
#include "lanes/rows.hpp"
#include "pathsum/result.hpp"

namespace pathsum::support {

/// The message of the InputError that `action` throws.
template <class Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(it was accepted)";
}

/// Runs `action` once for each instruction set of this processor, ending with the scalar one.
template <class Action>
void for_each_target(Action action) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    action();
  }
  hwy::SetSupportedTargetsForTest(0);
}

template <class T>
Buffer<T> normal_buffer(std::size_t rows, std::size_t columns, std::uint64_t stream, double scale = 1.0) {
  Buffer<T> buffer(rows, columns);
  std::ranges::transform(normals({.stream = stream}, buffer.size()), buffer.data(),
                         [&](float z) { return static_cast<T>(scale * z); });
  return buffer;
}

/// Whether the estimate is within four error bars and `slack` of the truth.
inline testing::AssertionResult covers(const std::optional<Estimate>& estimate, std::complex<double> truth,
                                       double slack = 1e-10) {
  if (!estimate) return testing::AssertionFailure() << "there is no estimate";
  if (std::abs(estimate->number() - truth) <= 4.0 * estimate->error() + slack)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << estimate->number() << " +- " << estimate->error() << " misses "
                                     << truth << " by " << std::abs(estimate->number() - truth);
}

inline testing::AssertionResult is_ok(const Result& result) {
  if (result.status == Status::ok) return testing::AssertionSuccess();
  return testing::AssertionFailure() << name_of(result.status) << testing::PrintToString(result.warnings);
}

/// Mehler's kernel, for V = m w^2 x^2 / 2 and hbar = 1.
inline std::complex<double> oscillator_log_kernel(double from, double to, double time,
                                                  std::complex<double> w = 1.0, double m = 1.0) {
  const std::complex<double> stiffness = m * w / std::sinh(w * time);
  return 0.5 * std::log(stiffness / (2.0 * std::numbers::pi)) -
         0.5 * stiffness * ((from * from + to * to) * std::cosh(w * time) - 2.0 * from * to);
}

inline std::complex<double> oscillator_log_z(double beta, std::complex<double> w = 1.0) {
  return -std::log(2.0 * std::sinh(0.5 * beta * w));
}

/// A new folder, which is removed with all it holds.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = std::filesystem::temp_directory_path() / "pathsum-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("Can't make a scratch folder.");
    path_ = name;
  }
  ~ScratchFolder() { std::filesystem::remove_all(path_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] std::string at(const std::string& name) const { return path_ / name; }
  [[nodiscard]] auto file_count() const {
    return std::distance(std::filesystem::directory_iterator(path_), {});
  }

  std::string write(const std::string& name, const std::string& text) {
    std::ofstream(at(name), std::ios::binary) << text;
    return at(name);
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(at(name), std::ios::binary).rdbuf()).str();
  }

 private:
  std::filesystem::path path_;
};

inline std::vector<float> flat(const Buffer<float>& buffer) {
  return {buffer.data(), buffer.data() + buffer.size()};
}

/// `kernel` returns a list of floats.
template <class Kernel>
void expect_same_on_every_target(Kernel kernel) {
  std::vector<std::vector<float>> results;
  for_each_target([&] { results.push_back(kernel()); });
  const std::vector<float>& scalar = results.back();
  for (const std::vector<float>& result : results) {
    for (std::size_t n = 0; n < scalar.size(); ++n)
      ASSERT_NEAR(result[n], scalar[n], 1e-4 * (1.0 + std::abs(scalar[n]))) << n;
  }
}

}  // namespace pathsum::support
