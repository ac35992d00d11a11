#pragma once

#include <cstddef>
#include <cstdint>

#include "lanes/rows.hpp"

namespace pathsum {

enum class Activation : std::uint8_t {
  ramp,  ///< x + sqrt(x^2 + 1), halved: a smooth rectifier that needs no exponential.
  tanh,
  logistic,
};

template <class T>
struct ActivationPass {
  Activation kind = Activation::ramp;
  Rows<T> values;  ///< Replaced by the activation; in a backward pass, that activation.
  std::size_t rows = 0;
  std::size_t columns = 0;
  Rows<T> derivatives;  ///< Set for a backward pass, which multiplies these by the slope.
};

void activate(const ActivationPass<float>& pass);
void activate(const ActivationPass<double>& pass);

}  // namespace pathsum
