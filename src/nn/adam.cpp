#include "nn/adam.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/adam.cpp"
#include <hwy/foreach_target.h>

#include "lanes/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace pathsum::HWY_NAMESPACE {

void descend_floats(const AdamStep& given) {
  constexpr float mean_memory = 0.9F;
  constexpr float square_memory = 0.99F;
  constexpr float epsilon_squared = 1e-18F;
  // Keeps the averages of a vanishing gradient from decaying to subnormal numbers, which are slow.
  constexpr float tiny = 1e-17F;

  const AdamStep step = given;
  const auto number = static_cast<float>(step.number);
  const float rate =
      step.rate * std::sqrt(1.0F - std::pow(square_memory, number)) / (1.0F - std::pow(mean_memory, number));
  for (const std::size_t p : Columns<float>(step.count)) {
    Floats gradient = tiny;
    for (std::size_t share = 0; share < step.shares; ++share) {
      gradient = gradient + load(step.gradients[share] + p);
      store(Floats(), step.gradients[share] + p);
    }
    const Floats squared = gradient * gradient;
    const Floats mean = fma(load(step.mean + p) - gradient, mean_memory, gradient);
    const Floats mean_square = fma(load(step.mean_square + p) - squared, square_memory, squared);
    store(mean, step.mean + p);
    store(mean_square, step.mean_square + p);
    add_to(step.parameters + p, -rate * mean * inverse_sqrt(mean_square + epsilon_squared));
  }
}

}  // namespace pathsum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pathsum {

HWY_EXPORT(descend_floats);

void descend(const AdamStep& step) { HWY_DYNAMIC_DISPATCH(descend_floats)(step); }

}  // namespace pathsum
#endif
