#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <type_traits>

#include "lanes/stream.hpp"

namespace pathsum {

/// Kernels work on whole blocks of columns, so that none needs a remainder loop.
inline constexpr std::size_t column_block = 64;

constexpr std::size_t round_up(std::size_t count, std::size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

/// A view of a structure of arrays: one row per quantity, one column per path or point.
/// Its functions are constexpr, which is what lets a GPU call them.
template <class T>
struct Rows {
  T* data = nullptr;
  std::size_t stride = 0;

  constexpr T* operator[](std::size_t row) const { return data + row * stride; }
  [[nodiscard]] constexpr Rows from_row(std::size_t row) const { return {data + row * stride, stride}; }
  [[nodiscard]] constexpr Rows from_column(std::size_t column) const { return {data + column, stride}; }
  constexpr explicit operator bool() const { return data != nullptr; }
  constexpr operator Rows<const T>() const  // NOLINT(google-explicit-constructor): as a pointer converts
    requires(!std::is_const_v<T>)
  {
    return {data, stride};
  }
};

/// Owns zeroed, aligned, contiguous rows. It lives where it is made: on the host, or on the stream that
/// the thread had entered. In that case only kernels may follow its pointers.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::size_t rows, std::size_t columns) { reshape(rows, columns); }

  /// Contents survive only if the shape is unchanged.
  void reshape(std::size_t rows, std::size_t columns) {
    if (rows == rows_ && columns == columns_) return;
    if (rows * columns > capacity_) {
      storage_ = allocate(driver_, rows * columns * sizeof(T));
      capacity_ = rows * columns;
    }
    rows_ = rows;
    columns_ = columns;
    fill(T{});
  }

  void fill(T value) {
    if (driver_ == nullptr) {
      std::fill_n(data(), size(), value);
    } else if (value != T{}) {
      edit([&](Buffer& rows) { std::fill_n(rows.data(), size(), value); });
    } else if (size() > 0) {
      driver_->clear(data(), size() * sizeof(T));
    }
  }

  /// Either may be on the host.
  void copy_from(const Buffer& other) {
    using enum Driver::Direction;
    if (driver_ == nullptr && other.driver_ == nullptr) {
      std::copy_n(other.data(), size(), data());
    } else if (size() > 0 && driver_ == nullptr) {
      other.driver_->copy(data(), other.data(), size() * sizeof(T), to_host);
    } else if (size() > 0) {
      driver_->copy(data(), other.data(), size() * sizeof(T),
                    other.driver_ != nullptr ? within_device : to_device);
    }
  }

  /// Itself if it is on the host. Otherwise this waits for the stream, and gives a copy of it as it is then.
  [[nodiscard]] const Buffer& on_host() const { return driver_ == nullptr ? *this : fetch(); }

  /// Calls `change(rows)` on the host, with the host's view of this buffer, and keeps what it did.
  template <class Change>
  void edit(Change change) {
    const Stream::Scope host(nullptr);
    Buffer& rows = driver_ == nullptr ? *this : fetch();
    change(rows);
    if (driver_ != nullptr) copy_from(rows);
  }

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t size() const { return rows_ * columns_; }
  T* data() { return static_cast<T*>(storage_.get()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(storage_.get()); }
  T* operator[](std::size_t row) { return data() + row * columns_; }
  const T* operator[](std::size_t row) const { return data() + row * columns_; }
  Rows<T> view() { return {data(), columns_}; }
  [[nodiscard]] Rows<const T> view() const { return {data(), columns_}; }

 private:
  Buffer& fetch() const {
    const Stream::Scope host(nullptr);
    if (!host_copy_) host_copy_ = std::make_unique<Buffer>();
    host_copy_->reshape(rows_, columns_);
    host_copy_->copy_from(*this);
    return *host_copy_;
  }

  Driver* driver_ = Stream::current_driver();
  Memory storage_;
  mutable std::unique_ptr<Buffer> host_copy_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace pathsum
