// Elementary functions on packs. Highway's are silently wrong outside a limited range, so each is
// guarded here to agree with libm on every argument, infinities and NaN included.
#if defined(PATHSUM_LANES_PACK_MATH_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PATHSUM_LANES_PACK_MATH_HPP
#undef PATHSUM_LANES_PACK_MATH_HPP
#else
#define PATHSUM_LANES_PACK_MATH_HPP
#endif

#include <hwy/contrib/math/math-inl.h>

#include <cmath>
#include <limits>

#include "lanes/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace pathsum::HWY_NAMESPACE {

template <class T>
inline constexpr T exp_range = std::is_same_v<T, float> ? T{87} : T{700};

/// exp(x), saturating instead of overflowing. For networks, where a NaN need not survive.
template <class T>
PATHSUM_LANE_FUNCTION Pack<T> bounded_exp(Pack<T> x) {
  return hn::Exp(typename Pack<T>::Tag(), max(min(x, exp_range<T>), -exp_range<T>).raw);
}

/// log(x) for finite x of at least the smallest normal number.
template <class T>
PATHSUM_LANE_FUNCTION Pack<T> positive_log(Pack<T> x) {
  return hn::Log(typename Pack<T>::Tag(), x.raw);
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> exp(Pack<T> x) {
  constexpr T underflow = std::is_same_v<T, float> ? T{-104} : T{-746};
  const Condition<T> vanishes = x < underflow;
  if (all(select(vanishes, T{0}, abs(x)) <= exp_range<T>)) return select(vanishes, T{0}, bounded_exp(x));
  return lane_by_lane(x, x, [](T a, T) { return std::exp(a); });
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> log(Pack<T> x) {
  using Limits = std::numeric_limits<T>;
  if (all(Limits::min() <= x) && all(x <= Limits::max())) return positive_log(x);
  return lane_by_lane(x, x, [](T a, T) { return std::log(a); });
}

template <class T>
inline constexpr T trigonometric_range = T{30000};

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> sin(Pack<T> x) {
  if (all(abs(x) <= trigonometric_range<T>)) return hn::Sin(typename Pack<T>::Tag(), x.raw);
  return lane_by_lane(x, x, [](T a, T) { return std::sin(a); });
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> cos(Pack<T> x) {
  if (all(abs(x) <= trigonometric_range<T>)) return hn::Cos(typename Pack<T>::Tag(), x.raw);
  return lane_by_lane(x, x, [](T a, T) { return std::cos(a); });
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> sinh(Pack<T> x) {
  if (all(abs(x) <= exp_range<T>)) return hn::Sinh(typename Pack<T>::Tag(), x.raw);
  return lane_by_lane(x, x, [](T a, T) { return std::sinh(a); });
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> cosh(Pack<T> x) {
  if (!all(abs(x) <= exp_range<T>)) return lane_by_lane(x, x, [](T a, T) { return std::cosh(a); });
  const Pack<T> growing = bounded_exp(abs(x));
  return T{0.5} * growing + T{0.5} / growing;
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> tanh(Pack<T> x) {
  const Pack<T> bounded = copysign(min(abs(x), T{20}), x);
  return select(x == x, hn::Tanh(typename Pack<T>::Tag(), bounded.raw), x);
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> atan(Pack<T> x) {
  const Pack<T> bounded = copysign(min(abs(x), T{1e18F}), x);
  return select(x == x, hn::Atan(typename Pack<T>::Tag(), bounded.raw), x);
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> pow(Pack<T> base, Pack<T> exponent) {
  if (all(T{0} < base)) {
    const Pack<T> logarithm = exponent * log(base);
    if (all(abs(logarithm) <= exp_range<T>)) return bounded_exp(logarithm);
  }
  return lane_by_lane(base, exponent, [](T a, T b) { return std::pow(a, b); });
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> erf(Pack<T> x) {
  return lane_by_lane(x, x, [](T a, T) { return std::erf(a); });
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> atan2(Pack<T> y, Pack<T> x) {
  return lane_by_lane(y, x, [](T a, T b) { return std::atan2(a, b); });
}

}  // namespace pathsum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
