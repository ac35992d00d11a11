// What a FeynmaNN block does before and after its matrix products.
#pragma once

#include <cstddef>

#include "lanes/rows.hpp"

namespace pathsum {

/// Complex rows for Gauss's product, which needs three real products where the plain one needs four:
/// (A + iB)(x + iy) = (Ax - By) + i((A + B)(x + y) - Ax - By).
template <class T>
struct Planes {
  Rows<T> real;
  Rows<T> imag;
  Rows<T> sum;
};

template <class T>
struct PathFanDerivatives {
  Planes<T> turned;  ///< Given; the rest is written.
  Rows<T> latent;
  Rows<T> actions;
  Rows<T> logits;  ///< Of the gates.
};

/// Multiplies the latent, with a 1 appended for the bias, by each path's weight g_k exp(i alpha_k).
template <class T>
struct PathFan {
  Rows<const T> latent;  ///< The real parts of all units, and then the imaginary parts.
  std::size_t units = 0;
  std::size_t paths = 0;
  std::size_t columns = 0;
  Rows<const T> actions;
  T phase_scale = 1;
  const T* gates = nullptr;
  Planes<T> turned;                   ///< Written by a forward pass, read by a backward one.
  PathFanDerivatives<T> derivatives;  ///< Set for a backward pass.

  [[nodiscard]] constexpr std::size_t first_row(std::size_t path) const { return path * (units + 1); }
  [[nodiscard]] constexpr std::size_t row_of_weight(std::size_t path) const {
    return first_row(path) + units;
  }
};

/// Completes Gauss's product to u and applies max(|u| + threshold, 0) u / |u|.
template <class T>
struct ModRelu {
  Planes<T> products;  ///< A forward pass leaves u in `real` and `imag`.
  std::size_t units = 0;
  std::size_t columns = 0;
  const T* thresholds = nullptr;
  T rounding = 0;
  /// The result. A backward pass finds the derivatives by it here, and leaves those by the thresholds.
  Rows<T> latent;
  Planes<T> by_products;  ///< Set for a backward pass.
};

void fan_out(const PathFan<float>& pass);
void fan_out(const PathFan<double>& pass);
void rectify(const ModRelu<float>& pass);
void rectify(const ModRelu<double>& pass);

}  // namespace pathsum
