#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <span>
#include <vector>

namespace pathsum::python {

namespace nb = nanobind;

using ConstArray = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;
using MutableArray = nb::ndarray<double, nb::c_contig, nb::device::cpu>;

inline std::span<const double> span_of(const ConstArray& array) { return {array.data(), array.size()}; }
inline std::span<double> span_of(const MutableArray& array) { return {array.data(), array.size()}; }

/// A flat NumPy array that owns the numbers.
inline nb::object array_of(std::vector<double> numbers) {
  auto* kept = new std::vector<double>(std::move(numbers));
  const nb::capsule owner(kept, [](void* held) noexcept { delete static_cast<std::vector<double>*>(held); });
  return nb::ndarray<nb::numpy, double, nb::ndim<1>>(kept->data(), {kept->size()}, owner).cast();
}

}  // namespace pathsum::python
