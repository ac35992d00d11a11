#pragma once

#include <cstddef>
#include <cstdint>

#include "lanes/rows.hpp"

/// The kernels of `lowest_eigenpairs`. A matrix here has one column in each of its Rows, and zeros from the
/// column's end to the next multiple of `padding`.
namespace pathsum::tridiagonal {

inline constexpr std::size_t padding = 8;

struct Bands {
  double* diagonal = nullptr;
  double* beside = nullptr;  ///< Entry i joins rows i - 1 and i; entry 0 is zero.
  std::size_t size = 0;
};

/// Householder's reduction of a symmetric matrix, given whole. Column i is left holding the reflection
/// 1 - v v^T of rows 0 to i - 1.
void reduce(Rows<double> matrix, const Bands& bands);

/// Turns `count` eigenvectors of the bands into the matrix's.
void reflect(Rows<const double> reflections, std::size_t size, Rows<double> vectors, std::size_t count);

inline constexpr std::size_t shifts_at_once = 32;

/// Sturm's count of the eigenvalues below each of `shifts_at_once` shifts, for bands of norm about 1.
void count_below(const Bands& bands, const double* shifts, std::uint64_t* counts);

/// Two steps of inverse iteration on each of `count` vectors, for bands of norm about 1.
void iterate_inverse(const Bands& bands, const double* shifts, Rows<double> vectors, std::size_t count);

}  // namespace pathsum::tridiagonal
