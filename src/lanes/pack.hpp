// The lanes adapter: a Pack holds one value for each of several paths. Kernels use only what this
// file and pack_math.hpp define, and thread_pack.hpp is the twin of both for a GPU.
// Highway includes it once per instruction set, hence the toggled guard.
#if defined(PATHSUM_LANES_PACK_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PATHSUM_LANES_PACK_HPP
#undef PATHSUM_LANES_PACK_HPP
#else
#define PATHSUM_LANES_PACK_HPP
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "lanes/rows.hpp"

#define PATHSUM_LANE_FUNCTION HWY_ATTR HWY_INLINE
#define PATHSUM_LANE_ROUTINE HWY_ATTR
#define PATHSUM_RARE_ROUTINE HWY_ATTR HWY_NOINLINE
#define PATHSUM_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace pathsum::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr bool one_path_a_thread = false;
inline constexpr std::size_t vector_registers = HWY_TARGET <= HWY_AVX3 ? 32 : 16;

template <class T>
struct Condition {
  hn::Mask<hn::ScalableTag<T>> raw;
};

template <class T>
struct Pack {
  using Tag = hn::ScalableTag<T>;
  using Raw = hn::Vec<Tag>;
  static constexpr std::size_t size = hn::MaxLanes(Tag());

  Raw raw;

  PATHSUM_LANE_FUNCTION Pack() : raw(hn::Zero(Tag())) {}
  // NOLINTBEGIN(google-explicit-constructor): kernels read as scalar formulas
  PATHSUM_LANE_FUNCTION Pack(Raw lanes) : raw(lanes) {}
  PATHSUM_LANE_FUNCTION Pack(T scalar) : raw(hn::Set(Tag(), scalar)) {}
  // NOLINTEND(google-explicit-constructor)

  friend PATHSUM_LANE_FUNCTION Pack operator+(Pack a, Pack b) { return hn::Add(a.raw, b.raw); }
  friend PATHSUM_LANE_FUNCTION Pack operator-(Pack a, Pack b) { return hn::Sub(a.raw, b.raw); }
  friend PATHSUM_LANE_FUNCTION Pack operator*(Pack a, Pack b) { return hn::Mul(a.raw, b.raw); }
  friend PATHSUM_LANE_FUNCTION Pack operator/(Pack a, Pack b) { return hn::Div(a.raw, b.raw); }
  friend PATHSUM_LANE_FUNCTION Pack operator-(Pack a) { return hn::Neg(a.raw); }
  friend PATHSUM_LANE_FUNCTION Pack operator^(Pack a, Pack b) { return hn::Xor(a.raw, b.raw); }
  friend PATHSUM_LANE_FUNCTION Condition<T> operator<(Pack a, Pack b) { return {hn::Lt(a.raw, b.raw)}; }
  friend PATHSUM_LANE_FUNCTION Condition<T> operator<=(Pack a, Pack b) { return {hn::Le(a.raw, b.raw)}; }
  friend PATHSUM_LANE_FUNCTION Condition<T> operator==(Pack a, Pack b) { return {hn::Eq(a.raw, b.raw)}; }
  friend PATHSUM_LANE_FUNCTION Pack fma(Pack a, Pack b, Pack c) { return hn::MulAdd(a.raw, b.raw, c.raw); }
  friend PATHSUM_LANE_FUNCTION Pack min(Pack a, Pack b) { return hn::Min(a.raw, b.raw); }
  friend PATHSUM_LANE_FUNCTION Pack max(Pack a, Pack b) { return hn::Max(a.raw, b.raw); }
  friend PATHSUM_LANE_FUNCTION Pack abs(Pack a) { return hn::Abs(a.raw); }
  friend PATHSUM_LANE_FUNCTION Pack sqrt(Pack a) { return hn::Sqrt(a.raw); }
  friend PATHSUM_LANE_FUNCTION Pack floor(Pack a) { return hn::Floor(a.raw); }
  friend PATHSUM_LANE_FUNCTION Pack nearest(Pack a) { return hn::Round(a.raw); }
  friend PATHSUM_LANE_FUNCTION Pack copysign(Pack a, Pack b) { return hn::CopySign(a.raw, b.raw); }
  friend PATHSUM_LANE_FUNCTION Pack select(Condition<T> when, Pack yes, Pack no) {
    return hn::IfThenElse(when.raw, yes.raw, no.raw);
  }
};

using Floats = Pack<float>;
using Doubles = Pack<double>;
using Words = Pack<std::uint32_t>;

template <class T>
PATHSUM_LANE_FUNCTION bool all(Condition<T> condition) {
  return hn::AllTrue(typename Pack<T>::Tag(), condition.raw);
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> load(const T* from) {
  return hn::LoadU(typename Pack<T>::Tag(), from);
}

template <class T>
PATHSUM_LANE_FUNCTION void store(Pack<T> value, T* to) {
  hn::StoreU(value.raw, typename Pack<T>::Tag(), to);
}

template <class T>
PATHSUM_LANE_FUNCTION void add_to(T* to, Pack<T> value) {
  store(load(to) + value, to);
}

/// to[4 * lane + i] is that lane of the i-th pack. It has no twin on a GPU.
template <class T>
PATHSUM_LANE_FUNCTION void store_interleaved(Pack<T> a, Pack<T> b, Pack<T> c, Pack<T> d, T* to) {
  hn::StoreInterleaved4(a.raw, b.raw, c.raw, d.raw, typename Pack<T>::Tag(), to);
}

PATHSUM_LANE_FUNCTION Doubles load_widened(const float* from) {
  return hn::PromoteTo(Doubles::Tag(), hn::LoadU(hn::Rebind<float, Doubles::Tag>(), from));
}

PATHSUM_LANE_FUNCTION void store_narrowed(Doubles value, float* to) {
  const hn::Rebind<float, Doubles::Tag> narrow;
  hn::StoreU(hn::DemoteTo(narrow, value.raw), narrow, to);
}

template <class T>
PATHSUM_LANE_FUNCTION T sum_of_lanes(Pack<T> value) {
  return hn::GetLane(hn::SumOfLanes(typename Pack<T>::Tag(), value.raw));
}

/// For rare functions and arguments: applies a scalar function to each lane.
template <class T, class Function>
HWY_ATTR Pack<T> lane_by_lane(Pack<T> a, Pack<T> b, Function function) {
  T first[Pack<T>::size];
  T second[Pack<T>::size];
  store(a, first);
  store(b, second);
  for (std::size_t i = 0; i < Pack<T>::size; ++i) first[i] = function(first[i], second[i]);
  return load(first);
}

/// 1 / sqrt(x) for finite positive x, to about the last digit.
template <class T>
PATHSUM_LANE_FUNCTION Pack<T> inverse_sqrt(Pack<T> x) {
  if constexpr (std::is_same_v<T, float> && HWY_TARGET <= HWY_AVX2) {
    const Floats guess = hn::ApproximateReciprocalSqrt(x.raw);
    return guess * fma(x * guess, guess * -0.5F, 1.5F);
  } else {
    return T{1} / sqrt(x);
  }
}

PATHSUM_LANE_FUNCTION Words column_numbers(std::size_t first) {
  return hn::Iota(Words::Tag(), static_cast<std::uint32_t>(first));
}

template <int Bits>
PATHSUM_LANE_FUNCTION Words rotate_left(Words x) {
  return hn::RotateRight<32 - Bits>(x.raw);
}

/// The top 31 bits as a number in [0, 2^31].
PATHSUM_LANE_FUNCTION Floats top_bits(Words x) {
  return hn::ConvertTo(Floats::Tag(), hn::BitCast(Pack<std::int32_t>::Tag(), hn::ShiftRight<1>(x.raw)));
}

/// The first column of each group of `Step` columns. A GPU thread visits only its own.
template <std::size_t Step>
class ColumnGroups {
 public:
  struct Cursor {
    std::size_t column;
    std::size_t operator*() const { return column; }
    void operator++() { column += Step; }
    bool operator!=(Cursor end) const { return column < end.column; }
  };

  explicit ColumnGroups(std::size_t count) : count_(count) {}
  [[nodiscard]] Cursor begin() const { return {0}; }
  [[nodiscard]] Cursor end() const { return {count_}; }

 private:
  std::size_t count_;
};

template <class T>
using Columns = ColumnGroups<Pack<T>::size>;

}  // namespace pathsum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
