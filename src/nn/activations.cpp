#include "nn/activations.hpp"

#define PATHSUM_KERNEL_FILE "nn/activations.cpp"
#include "lanes/kernel.hpp"

PATHSUM_BEGIN_LANES

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> ramp(Pack<T> x) {
  const Pack<T> radicand = fma(x, x, T{1});
  return T{0.5} * fma(radicand, inverse_sqrt(radicand), x);
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> ramp_slope(Pack<T> value) {
  const Pack<T> squared = value * value;
  return squared / (squared + T{0.25});
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> squash(Pack<T> x) {
  if constexpr (std::is_same_v<T, float>) {
    // Lambert's continued fraction gives tanh(x / 2) = p / q; doubling the argument squares its error.
    const Floats half = max(min(0.5F * x, 4.8F), -4.8F);
    const Floats s = half * half;
    const Floats p = half * fma(fma(s + 378.0F, s, 17325.0F), s, 135135.0F);
    const Floats q = fma(fma(fma(s, 28.0F, 3150.0F), s, 62370.0F), s, 135135.0F);
    return (p + p) * q / fma(p, p, q * q);
  } else {
    return T{1} - T{2} / (T{1} + bounded_exp(x + x));
  }
}

template <Activation Kind, class T>
PATHSUM_LANE_FUNCTION Pack<T> value_at(Pack<T> x) {
  if constexpr (Kind == Activation::ramp) return ramp(x);
  if constexpr (Kind == Activation::tanh) return squash(x);
  return fma(squash(T{0.5} * x), T{0.5}, T{0.5});
}

template <Activation Kind, class T>
PATHSUM_LANE_FUNCTION Pack<T> slope_from(Pack<T> value) {
  if constexpr (Kind == Activation::ramp) return ramp_slope(value);
  if constexpr (Kind == Activation::tanh) return T{1} - value * value;
  return value - value * value;
}

template <Activation Kind, class T>
PATHSUM_LANE_ROUTINE void activate_rows(const ActivationPass<T>& pass) {
  const Columns<T> columns(pass.columns);
  for (std::size_t r = 0; r < pass.rows; ++r) {
    T* values = pass.values[r];
    if (pass.derivatives) {
      T* derivatives = pass.derivatives[r];
      for (const std::size_t c : columns) {
        store(load(derivatives + c) * slope_from<Kind>(load(values + c)), derivatives + c);
      }
    } else {
      for (const std::size_t c : columns) store(value_at<Kind>(load(values + c)), values + c);
    }
  }
}

template <class T>
PATHSUM_LANE_ROUTINE void activate_all(const ActivationPass<T>& pass) {
  switch (pass.kind) {
    case Activation::ramp: activate_rows<Activation::ramp>(pass); break;
    case Activation::tanh: activate_rows<Activation::tanh>(pass); break;
    case Activation::logistic: activate_rows<Activation::logistic>(pass); break;
  }
}

PATHSUM_END_LANES

PATHSUM_KERNEL(activate, ActivationPass<float>, activate_all);
PATHSUM_KERNEL(activate, ActivationPass<double>, activate_all);
