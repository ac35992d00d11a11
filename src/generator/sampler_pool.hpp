#pragma once

#include <memory>
#include <vector>

#include "generator/gpu.hpp"

namespace pathsum {

/// Samplers for one setup, one per worker, made on first use.
class SamplerPool {
 public:
  SamplerPool(const SamplerSetup& setup, std::size_t workers) : setup_(setup), samplers_(workers) {
    require_agreement(setup);
  }

  [[nodiscard]] const SamplerSetup& setup() const { return setup_; }

  Sampler& operator[](std::size_t worker) {
    if (!samplers_[worker]) samplers_[worker] = std::make_unique<Sampler>(setup_);
    return *samplers_[worker];
  }

 private:
  SamplerSetup setup_;
  std::vector<std::unique_ptr<Sampler>> samplers_;
};

}  // namespace pathsum
