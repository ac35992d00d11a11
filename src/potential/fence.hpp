#pragma once

#include <memory>

#include "linalg/matrix.hpp"
#include "potential/potential.hpp"

namespace pathsum {

/// bottom + max(0, sum_i stiffness_i (x_i - centre_i)^2 - slack): a bowl that lies under a well and
/// over the ways out of it.
struct Fence {
  Vector centre;
  Vector stiffness;
  double slack = 0.0;
  double bottom = 0.0;
};

/// V with its real part raised to the fence wherever it is below.
std::shared_ptr<const Potential> fenced(std::shared_ptr<const Potential> potential, const Fence& fence);

/// 1 where the fence replaces V, and 0 elsewhere.
std::shared_ptr<const Potential> fence_contact(std::shared_ptr<const Potential> potential,
                                               const Fence& fence);

}  // namespace pathsum
