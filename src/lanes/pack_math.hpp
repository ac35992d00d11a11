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
#include <numbers>

#include "lanes/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace pathsum::HWY_NAMESPACE {

#include "lanes/horner.hpp"

template <class T>
inline constexpr T exp_range = std::is_same_v<T, float> ? T{87} : T{700};

/// exp(x), saturating instead of overflowing. For networks, where a NaN need not survive.
template <class T>
PATHSUM_LANE_FUNCTION Pack<T> bounded_exp(Pack<T> x) {
  return hn::Exp(typename Pack<T>::Tag(), max(min(x, exp_range<T>), -exp_range<T>).raw);
}

/// 2^x to twelve digits, saturating at 2^-300 and 2^300, in half the operations of the full exponential.
/// It has no twin on a GPU.
PATHSUM_LANE_FUNCTION Doubles quick_exp2(Doubles x) {
  // Adding this rounds to a whole number and leaves it in the lowest bits.
  constexpr double rounder = 0x1.8p52;
  const Doubles bounded = min(max(x, -300.0), 300.0);
  const Doubles shifted = bounded + rounder;
  // Chebyshev's interpolant on [-1/2, 1/2].
  const Doubles value =
      polynomial(bounded - (shifted - rounder), 1.325497460306718e-06, 1.531007807039615e-05,
                 0.00015403457039410448, 0.0013333450573018062, 0.009618129157656703, 0.055504109412010456,
                 0.24022650695821055, 0.6931471805459343, 0.9999999999999997);
  const Pack<std::uint64_t>::Tag bits;
  return hn::BitCast(Doubles::Tag(), hn::Add(hn::BitCast(bits, value.raw),
                                             hn::ShiftLeft<52>(hn::BitCast(bits, shifted.raw))));
}

/// log(x) for finite x of at least the smallest normal number.
template <class T>
PATHSUM_LANE_FUNCTION Pack<T> positive_log(Pack<T> x) {
  if constexpr (std::is_same_v<T, float>) {
    // x = 2^exponent (1 + f), with 1 + f within a factor of root 2 of 1. Unlike Highway's, it does not
    // divide.
    const Pack<std::int32_t>::Tag whole;
    const auto bits = hn::BitCast(whole, x.raw);
    const auto exponent = hn::ShiftRight<23>(hn::Sub(bits, hn::BitCast(whole, Floats(0.70710678F).raw)));
    const Floats f = Floats(hn::BitCast(Floats::Tag(), hn::Sub(bits, hn::ShiftLeft<23>(exponent)))) - 1.0F;
    const Floats ratio = polynomial(f, 0.0853331308F, -0.142692582F, 0.149774013F, -0.165779929F,
                                    0.199559334F, -0.250013522F, 0.333341933F, -0.499999964F, 1.0F);
    return fma(ratio, f, Floats(hn::ConvertTo(Floats::Tag(), exponent)) * std::numbers::ln2_v<float>);
  } else {
    return hn::Log(typename Pack<T>::Tag(), x.raw);
  }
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

/// Chebyshev's interpolants of erf(x) / x up to 1, and of erfc(x) exp(x^2) from there to 6, where erf is 1.
PATHSUM_LANE_FUNCTION Doubles erf(Doubles x) {
  const Doubles size = min(abs(x), 6.0);
  const Doubles square = size * size;
  const Doubles near =
      size * polynomial(square, -7.7958988270021422e-10, 1.3720064546777686e-8, -1.6208483801871706e-7,
                        1.6447424703317362e-6, -1.492473690741966e-5, 0.00012055294904839708,
                        -0.00085483259753896921, 0.0052239776071164227, -0.02686617064323777,
                        0.11283791670945006, -0.3761263890318354, 1.1283791670955126);
  const Doubles tail = polynomial(
      (size - 2.0) / (size + 2.0), 3.9170592999253885e-6, 1.8201431959750091e-6, -1.4067532694582058e-5,
      -2.7647305443610054e-5, 2.7543128185666717e-5, 0.00017436697232946864, 4.3554202452705895e-5,
      -0.00098197732081310227, -0.00084714319807604236, 0.0069974617477535736, 0.0037328924034922398,
      -0.078978581015852535, 0.24165819424246986, -0.42718584741395789, 0.25539567631050575);
  return select(x == x, copysign(select(size < 1.0, near, 1.0 - tail * bounded_exp(-square)), x), x);
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> atan2(Pack<T> y, Pack<T> x) {
  const Pack<T> slope = y / x;
  if (!all(abs(slope) <= std::numeric_limits<T>::max()))
    return lane_by_lane(y, x, [](T a, T b) { return std::atan2(a, b); });
  return atan(slope) + select(x < T{0}, copysign(std::numbers::pi_v<T>, y), T{0});
}

}  // namespace pathsum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
