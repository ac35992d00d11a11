#pragma once

#include <cstddef>

#include "lanes/rows.hpp"

namespace pathsum {

/// out = left * right, entry by entry, plus the old `out` if `accumulate` is set.
template <class T>
struct RowProduct {
  Rows<const T> left;
  Rows<const T> right;
  Rows<T> out;
  std::size_t rows = 0;
  std::size_t columns = 0;
  bool accumulate = false;
};

/// out = left + right, for any number of columns.
template <class T>
struct ArraySum {
  const T* left = nullptr;
  const T* right = nullptr;
  T* out = nullptr;
  std::size_t columns = 0;
};

void multiply_each(const RowProduct<float>& pass);
void multiply_each(const RowProduct<double>& pass);
void add_each(const ArraySum<float>& pass);
void add_each(const ArraySum<double>& pass);

}  // namespace pathsum
