#pragma once

#include <cstddef>
#include <cstdint>

#include "lanes/rows.hpp"

namespace pathsum {

/// to[r][c] = from[r][c], or from[r][sources[c]] if there are sources. The two must not overlap.
template <class T>
struct RowCopy {
  Rows<const T> from;
  Rows<T> to;
  std::size_t rows = 0;
  std::size_t columns = 0;
  const std::uint32_t* sources = nullptr;
};

void copy_rows(const RowCopy<float>& task);
void copy_rows(const RowCopy<double>& task);

}  // namespace pathsum
