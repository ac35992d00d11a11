#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

/// Lets a Parcel carry a struct that owns memory. A list that lacks a field does not compile.
#define PATHSUM_CARRIED_FIELDS(Type, ...)                          \
  inline auto fields_of(std::add_lvalue_reference_t<Type> whole) { \
    auto& [__VA_ARGS__] = whole;                                   \
    return std::tie(__VA_ARGS__);                                  \
  }

namespace pathsum {

/// Values on their way between ranks. The same calls pack a parcel and unpack it.
class Parcel {
 public:
  static Parcel packing(std::string& bytes) { return {&bytes, {}}; }
  static Parcel unpacking(std::string_view bytes) { return {nullptr, bytes}; }

  /// Entries that both sides have room for.
  template <class T>
  void carry_in_place(T* first, std::size_t count) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      carry_bytes(reinterpret_cast<char*>(first), count * sizeof(T));
    } else {
      for (T& entry : std::span(first, count)) carry(entry);
    }
  }

  /// Plain data, a matrix, a vector, a string, or a struct with PATHSUM_CARRIED_FIELDS.
  template <class T>
  void carry(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      carry_in_place(&value, 1);
    } else if constexpr (requires { value.cols(); }) {
      const auto rows = carried(value.rows());
      value.resize(rows, carried(value.cols()));
      carry_in_place(value.data(), value.size());
    } else if constexpr (requires { value.data(); }) {
      value.resize(carried(value.size()));
      carry_in_place(value.data(), value.size());
    } else {
      std::apply([this](auto&... field) { (this->carry(field), ...); }, fields_of(value));
    }
  }

  template <class T>
  void carry(std::optional<T>& value) {
    if (carried(value.has_value())) carry(value ? *value : value.emplace());
  }

 private:
  Parcel(std::string* packed, std::string_view unread) : packed_(packed), unread_(unread) {}

  template <class T>
  T carried(T value) {
    carry(value);
    return value;
  }

  void carry_bytes(char* bytes, std::size_t count) {
    if (packed_ != nullptr) {
      packed_->append(bytes, count);
    } else {
      unread_.remove_prefix(unread_.copy(bytes, count));
    }
  }

  std::string* packed_;
  std::string_view unread_;
};

}  // namespace pathsum
