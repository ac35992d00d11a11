#include "nn/activations.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/activations.cpp"
#include <hwy/foreach_target.h>

#include "lanes/pack_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace pathsum::HWY_NAMESPACE {
namespace {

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
void activate_all(const ActivationPass<T>& pass) {
  for (std::size_t r = 0; r < pass.rows; ++r) {
    T* values = pass.values[r];
    if (pass.derivatives) {
      T* derivatives = pass.derivatives[r];
      for (const std::size_t c : Columns<T>(pass.columns))
        store(load(derivatives + c) * ramp_slope(load(values + c)), derivatives + c);
    } else {
      for (const std::size_t c : Columns<T>(pass.columns)) store(ramp(load(values + c)), values + c);
    }
  }
}

}  // namespace

void activate_floats(const ActivationPass<float>& pass) { activate_all(pass); }
void activate_doubles(const ActivationPass<double>& pass) { activate_all(pass); }

}  // namespace pathsum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pathsum {

HWY_EXPORT(activate_floats);
HWY_EXPORT(activate_doubles);

void activate(const ActivationPass<float>& pass) { HWY_DYNAMIC_DISPATCH(activate_floats)(pass); }
void activate(const ActivationPass<double>& pass) { HWY_DYNAMIC_DISPATCH(activate_doubles)(pass); }

}  // namespace pathsum
#endif
