#include "nn/elementwise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "lanes/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace pathsum::HWY_NAMESPACE {
namespace {

template <class T>
void multiply_rows(const RowProduct<T>& pass) {
  const Columns<T> columns(pass.columns);
  for (std::size_t r = 0; r < pass.rows; ++r) {
    const T* left = pass.left[r];
    const T* right = pass.right[r];
    T* out = pass.out[r];
    for (const std::size_t c : columns) {
      store(fma(load(left + c), load(right + c), pass.accumulate ? load(out + c) : T{0}), out + c);
    }
  }
}

template <class T>
void add_arrays(const ArraySum<T>& pass) {
  const auto [left, right, out, count] = pass;
  const std::size_t whole = count - count % Pack<T>::size;
  for (const std::size_t i : Columns<T>(whole)) store(load(left + i) + load(right + i), out + i);
  for (std::size_t i = whole; i < count; ++i) out[i] = left[i] + right[i];
}

}  // namespace

void multiply_each_floats(const RowProduct<float>& pass) { multiply_rows(pass); }
void multiply_each_doubles(const RowProduct<double>& pass) { multiply_rows(pass); }
void add_each_floats(const ArraySum<float>& pass) { add_arrays(pass); }
void add_each_doubles(const ArraySum<double>& pass) { add_arrays(pass); }

}  // namespace pathsum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pathsum {

HWY_EXPORT(multiply_each_floats);
HWY_EXPORT(multiply_each_doubles);
HWY_EXPORT(add_each_floats);
HWY_EXPORT(add_each_doubles);

void multiply_each(const RowProduct<float>& pass) { HWY_DYNAMIC_DISPATCH(multiply_each_floats)(pass); }
void multiply_each(const RowProduct<double>& pass) { HWY_DYNAMIC_DISPATCH(multiply_each_doubles)(pass); }
void add_each(const ArraySum<float>& pass) { HWY_DYNAMIC_DISPATCH(add_each_floats)(pass); }
void add_each(const ArraySum<double>& pass) { HWY_DYNAMIC_DISPATCH(add_each_doubles)(pass); }

}  // namespace pathsum
#endif
