#pragma once

#include <cstddef>

#include "lanes/rows.hpp"

namespace pathsum {

/// One step of Adam (Kingma and Ba) on a stretch of parameters, fused with the sum of the gradient.
struct AdamStep {
  float* parameters = nullptr;
  float* mean = nullptr;
  float* mean_square = nullptr;
  std::size_t count = 0;  ///< A multiple of column_block.
  Rows<float> gradients;  ///< One row per share of the batch. They are added in order, and zeroed.
  std::size_t shares = 0;
  float rate = 0.0F;
  std::size_t number = 1;  ///< Of this step, counted from 1.
};

void descend(const AdamStep& step);

}  // namespace pathsum
