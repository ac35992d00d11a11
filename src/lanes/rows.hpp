#pragma once

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <cstddef>
#include <type_traits>

namespace pathsum {

/// Kernels work on whole blocks of columns, so that none needs a remainder loop.
inline constexpr std::size_t column_block = 64;

constexpr std::size_t round_up(std::size_t count, std::size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

/// A view of a structure of arrays: one row per quantity, one column per path or point.
template <class T>
struct Rows {
  T* data = nullptr;
  std::size_t stride = 0;

  T* operator[](std::size_t row) const { return data + row * stride; }
  [[nodiscard]] Rows from_row(std::size_t row) const { return {data + row * stride, stride}; }
  [[nodiscard]] Rows from_column(std::size_t column) const { return {data + column, stride}; }
  explicit operator bool() const { return data != nullptr; }
  operator Rows<const T>() const  // NOLINT(google-explicit-constructor): as a pointer converts
    requires(!std::is_const_v<T>)
  {
    return {data, stride};
  }
};

/// Owns zeroed, aligned, contiguous rows.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::size_t rows, std::size_t columns) { reshape(rows, columns); }

  /// Contents survive only if the shape is unchanged.
  void reshape(std::size_t rows, std::size_t columns) {
    if (rows == rows_ && columns == columns_) return;
    rows_ = rows;
    columns_ = columns;
    if (size() > capacity_) {
      capacity_ = size();
      storage_ = hwy::AllocateAligned<T>(capacity_);
      if (!storage_) throw std::bad_alloc();
    }
    fill(T{});
  }

  void fill(T value) { std::fill_n(data(), size(), value); }
  void copy_from(const Buffer& other) { std::copy_n(other.data(), size(), data()); }

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t size() const { return rows_ * columns_; }
  T* data() { return storage_.get(); }
  [[nodiscard]] const T* data() const { return storage_.get(); }
  T* operator[](std::size_t row) { return data() + row * columns_; }
  const T* operator[](std::size_t row) const { return data() + row * columns_; }
  Rows<T> view() { return {data(), columns_}; }
  [[nodiscard]] Rows<const T> view() const { return {data(), columns_}; }

 private:
  hwy::AlignedFreeUniquePtr<T[]> storage_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace pathsum
