#include "lanes/copy.hpp"

#define PATHSUM_KERNEL_FILE "lanes/copy.cpp"
#include "lanes/kernel.hpp"

PATHSUM_BEGIN_LANES

template <class T>
PATHSUM_LANE_ROUTINE void copy_kernel(const RowCopy<T>& given) {
  const RowCopy<T> task = given;  // a local copy can't be aliased by the stores
  for (std::size_t r = 0; r < task.rows; ++r) {
    const T* from = task.from[r];
    T* to = task.to[r];
    if (task.sources == nullptr) {
      for (const std::size_t c : Columns<T>(task.columns)) store(load(from + c), to + c);
    } else {
      for (const std::size_t c : ColumnGroups<1>(task.columns)) to[c] = from[task.sources[c]];
    }
  }
}

PATHSUM_END_LANES

PATHSUM_KERNEL(copy_rows, RowCopy<float>, copy_kernel);
PATHSUM_KERNEL(copy_rows, RowCopy<double>, copy_kernel);
