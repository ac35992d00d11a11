// The twin of pack.hpp and pack_math.hpp with one path a thread. Whoever includes it has defined the
// namespace PATHSUM_THREAD_TARGET, the marks of kernel functions, and in that namespace:
//   thread_index() and thread_count();
//   accessed(pointer), which sees each load and store and returns the pointer;
//   reciprocal_root(x);
//   enrol<Task>(), which makes Kernel<Task>::run known to its driver.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "lanes/rows.hpp"

namespace pathsum::PATHSUM_THREAD_TARGET {

inline constexpr bool one_path_a_thread = true;
inline constexpr std::size_t vector_registers = 32;

template <class T>
struct Condition {
  bool raw;
};

template <class T>
struct Pack {
  static constexpr std::size_t size = 1;

  T raw;

  PATHSUM_LANE_FUNCTION Pack() : raw(0) {}
  PATHSUM_LANE_FUNCTION Pack(T scalar) : raw(scalar) {}  // NOLINT(google-explicit-constructor)

  friend PATHSUM_LANE_FUNCTION Pack operator+(Pack a, Pack b) { return a.raw + b.raw; }
  friend PATHSUM_LANE_FUNCTION Pack operator-(Pack a, Pack b) { return a.raw - b.raw; }
  friend PATHSUM_LANE_FUNCTION Pack operator*(Pack a, Pack b) { return a.raw * b.raw; }
  friend PATHSUM_LANE_FUNCTION Pack operator/(Pack a, Pack b) { return a.raw / b.raw; }
  friend PATHSUM_LANE_FUNCTION Pack operator-(Pack a) { return -a.raw; }
  friend PATHSUM_LANE_FUNCTION Pack operator^(Pack a, Pack b) { return a.raw ^ b.raw; }
  friend PATHSUM_LANE_FUNCTION Condition<T> operator<(Pack a, Pack b) { return {a.raw < b.raw}; }
  friend PATHSUM_LANE_FUNCTION Condition<T> operator<=(Pack a, Pack b) { return {a.raw <= b.raw}; }
  friend PATHSUM_LANE_FUNCTION Condition<T> operator==(Pack a, Pack b) { return {a.raw == b.raw}; }
  friend PATHSUM_LANE_FUNCTION Pack fma(Pack a, Pack b, Pack c) {
    return a.raw * b.raw + c.raw;
  }  // nvcc fuses it
  friend PATHSUM_LANE_FUNCTION Pack min(Pack a, Pack b) { return a.raw < b.raw ? a : b; }
  friend PATHSUM_LANE_FUNCTION Pack max(Pack a, Pack b) { return a.raw > b.raw ? a : b; }
  friend PATHSUM_LANE_FUNCTION Pack abs(Pack a) { return std::fabs(a.raw); }
  friend PATHSUM_LANE_FUNCTION Pack sqrt(Pack a) { return std::sqrt(a.raw); }
  friend PATHSUM_LANE_FUNCTION Pack floor(Pack a) { return std::floor(a.raw); }
  friend PATHSUM_LANE_FUNCTION Pack nearest(Pack a) { return std::rint(a.raw); }
  friend PATHSUM_LANE_FUNCTION Pack copysign(Pack a, Pack b) { return std::copysign(a.raw, b.raw); }
  friend PATHSUM_LANE_FUNCTION Pack select(Condition<T> when, Pack yes, Pack no) {
    return when.raw ? yes : no;
  }

  friend PATHSUM_LANE_FUNCTION Pack inverse_sqrt(Pack x) { return reciprocal_root(x.raw); }
  friend PATHSUM_LANE_FUNCTION Pack positive_log(Pack x) { return std::log(x.raw); }
  friend PATHSUM_LANE_FUNCTION Pack bounded_exp(Pack x) {
    constexpr T range = std::is_same_v<T, float> ? T{87} : T{700};
    return exp(max(min(x, range), -range));
  }
  friend PATHSUM_LANE_FUNCTION Pack exp(Pack x) { return std::exp(x.raw); }
  friend PATHSUM_LANE_FUNCTION Pack log(Pack x) { return std::log(x.raw); }
  friend PATHSUM_LANE_FUNCTION Pack sin(Pack x) { return std::sin(x.raw); }
  friend PATHSUM_LANE_FUNCTION Pack cos(Pack x) { return std::cos(x.raw); }
  friend PATHSUM_LANE_FUNCTION Pack sinh(Pack x) { return std::sinh(x.raw); }
  friend PATHSUM_LANE_FUNCTION Pack cosh(Pack x) { return std::cosh(x.raw); }
  friend PATHSUM_LANE_FUNCTION Pack tanh(Pack x) { return std::tanh(x.raw); }
  friend PATHSUM_LANE_FUNCTION Pack atan(Pack x) { return std::atan(x.raw); }
  friend PATHSUM_LANE_FUNCTION Pack erf(Pack x) { return std::erf(x.raw); }
  friend PATHSUM_LANE_FUNCTION Pack pow(Pack base, Pack exponent) { return std::pow(base.raw, exponent.raw); }
  friend PATHSUM_LANE_FUNCTION Pack atan2(Pack y, Pack x) { return std::atan2(y.raw, x.raw); }
};

using Floats = Pack<float>;
using Doubles = Pack<double>;
using Words = Pack<std::uint32_t>;

#include "lanes/horner.hpp"

template <class T>
PATHSUM_LANE_FUNCTION bool all(Condition<T> condition) {
  return condition.raw;
}

template <class T>
PATHSUM_LANE_FUNCTION Pack<T> load(const T* from) {
  return *accessed(from);
}

template <class T>
PATHSUM_LANE_FUNCTION void store(Pack<T> value, T* to) {
  *accessed(to) = value.raw;
}

template <class T>
PATHSUM_LANE_FUNCTION void add_to(T* to, Pack<T> value) {
  store(load(to) + value, to);
}

PATHSUM_LANE_FUNCTION Doubles load_widened(const float* from) { return static_cast<double>(load(from).raw); }

PATHSUM_LANE_FUNCTION void store_narrowed(Doubles value, float* to) {
  store(Floats(static_cast<float>(value.raw)), to);
}

template <class T>
PATHSUM_LANE_FUNCTION T sum_of_lanes(Pack<T> value) {
  return value.raw;
}

PATHSUM_LANE_FUNCTION Words column_numbers(std::size_t first) { return static_cast<std::uint32_t>(first); }

template <int Bits>
PATHSUM_LANE_FUNCTION Words rotate_left(Words x) {
  return x.raw << Bits | x.raw >> (32 - Bits);
}

PATHSUM_LANE_FUNCTION Floats top_bits(Words x) { return static_cast<float>(x.raw >> 1); }

/// This thread's groups. A column belongs to the same thread in every loop with the same step.
template <std::size_t Step>
class ColumnGroups {
 public:
  struct Cursor {
    std::size_t column;
    PATHSUM_LANE_FUNCTION std::size_t operator*() const { return column; }
    PATHSUM_LANE_FUNCTION void operator++() { column += Step * thread_count(); }
    PATHSUM_LANE_FUNCTION bool operator!=(Cursor end) const { return column < end.column; }
  };

  PATHSUM_LANE_FUNCTION explicit ColumnGroups(std::size_t count) : count_(count) {}
  [[nodiscard]] PATHSUM_LANE_FUNCTION Cursor begin() const { return {Step * thread_index()}; }
  [[nodiscard]] PATHSUM_LANE_FUNCTION Cursor end() const { return {count_}; }

 private:
  std::size_t count_;
};

template <class T>
using Columns = ColumnGroups<1>;

}  // namespace pathsum::PATHSUM_THREAD_TARGET
