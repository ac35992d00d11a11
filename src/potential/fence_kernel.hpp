#pragma once

#include "potential/potential.hpp"

namespace pathsum {

/// Raises an evaluated batch to a Fence, or replaces its values by whether they would be raised.
struct Fencing {
  PotentialBatch batch;
  const double* centre = nullptr;
  const double* stiffness = nullptr;
  double slack = 0.0;
  double bottom = 0.0;
  bool marks_contact = false;
  std::size_t rows = 0;
  std::size_t columns = 0;
};
void apply_fence(const Fencing& task);

}  // namespace pathsum
