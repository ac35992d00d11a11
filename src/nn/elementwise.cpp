#include "nn/elementwise.hpp"

#define PATHSUM_KERNEL_FILE "nn/elementwise.cpp"
#include "lanes/kernel.hpp"

PATHSUM_BEGIN_LANES

template <class T>
PATHSUM_LANE_ROUTINE void multiply_rows(const RowProduct<T>& pass) {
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
PATHSUM_LANE_ROUTINE void add_arrays(const ArraySum<T>& pass) {
  const auto [left, right, out, count] = pass;
  const std::size_t whole = count - count % Pack<T>::size;
  for (const std::size_t i : Columns<T>(whole)) store(load(left + i) + load(right + i), out + i);
  for (std::size_t i = whole; i < count; ++i) out[i] = left[i] + right[i];
}

PATHSUM_END_LANES

PATHSUM_KERNEL(multiply_each, RowProduct<float>, multiply_rows);
PATHSUM_KERNEL(multiply_each, RowProduct<double>, multiply_rows);
PATHSUM_KERNEL(add_each, ArraySum<float>, add_arrays);
PATHSUM_KERNEL(add_each, ArraySum<double>, add_arrays);
