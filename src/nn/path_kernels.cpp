#include "nn/path_kernels.hpp"

#define PATHSUM_KERNEL_FILE "nn/path_kernels.cpp"
#include "lanes/kernel.hpp"

PATHSUM_BEGIN_LANES

/// Keeps u / |u| finite at u = 0.
constexpr double modulus_guard = 1e-12;

template <class T>
PATHSUM_LANE_ROUTINE void weigh_paths(const PathFan<T>& fan) {
  for (std::size_t k = 0; k < fan.paths; ++k) {
    const std::size_t row = fan.row_of_weight(k);
    for (const std::size_t c : Columns<T>(fan.columns)) {
      const Pack<T> phase = fan.phase_scale * load(fan.actions[k] + c);
      const Pack<T> real = fan.gates[k] * cos(phase);
      const Pack<T> imag = fan.gates[k] * sin(phase);
      store(real, fan.turned.real[row] + c);
      store(imag, fan.turned.imag[row] + c);
      store(real + imag, fan.turned.sum[row] + c);
    }
  }
}

template <class T>
PATHSUM_LANE_ROUTINE void turn_latent(const PathFan<T> fan) {
  weigh_paths(fan);
  const Planes<T> turned = fan.turned;
  for (std::size_t k = 0; k < fan.paths; ++k) {
    const T* weight_real = turned.real[fan.row_of_weight(k)];
    const T* weight_imag = turned.imag[fan.row_of_weight(k)];
    for (std::size_t i = 0; i < fan.units; ++i) {
      const std::size_t row = fan.first_row(k) + i;
      for (const std::size_t c : Columns<T>(fan.columns)) {
        const Pack<T> x = load(fan.latent[i] + c);
        const Pack<T> y = load(fan.latent[fan.units + i] + c);
        const Pack<T> real = load(weight_real + c) * x - load(weight_imag + c) * y;
        const Pack<T> imag = fma(load(weight_real + c), y, load(weight_imag + c) * x);
        store(real, turned.real[row] + c);
        store(imag, turned.imag[row] + c);
        store(real + imag, turned.sum[row] + c);
      }
    }
  }
}

/// Returns the derivative by the logarithm of the path's gate.
template <class T>
PATHSUM_LANE_FUNCTION Pack<T> turn_path_back(const PathFan<T>& fan, const PathFanDerivatives<T>& by,
                                             std::size_t k, std::size_t c) {
  const std::size_t last = fan.row_of_weight(k);
  const Pack<T> real = load(fan.turned.real[last] + c);
  const Pack<T> imag = load(fan.turned.imag[last] + c);
  Pack<T> by_real = load(by.turned.real[last] + c) + load(by.turned.sum[last] + c);
  Pack<T> by_imag = load(by.turned.imag[last] + c) + load(by.turned.sum[last] + c);
  for (std::size_t i = 0; i < fan.units; ++i) {
    const std::size_t row = fan.first_row(k) + i;
    const Pack<T> shared = load(by.turned.sum[row] + c);
    const Pack<T> p = load(by.turned.real[row] + c) + shared;
    const Pack<T> q = load(by.turned.imag[row] + c) + shared;
    const Pack<T> x = load(fan.latent[i] + c);
    const Pack<T> y = load(fan.latent[fan.units + i] + c);
    by_real = by_real + fma(p, x, q * y);
    by_imag = by_imag + (q * x - p * y);
    T* by_x = by.latent[i] + c;
    T* by_y = by.latent[fan.units + i] + c;
    store(fma(p, real, fma(q, imag, k == 0 ? T{0} : load(by_x))), by_x);
    store(fma(q, real, k == 0 ? T{0} : load(by_y)) - p * imag, by_y);
  }
  store(fan.phase_scale * (real * by_imag - imag * by_real), by.actions[k] + c);
  return fma(real, by_real, imag * by_imag);
}

template <class T>
PATHSUM_LANE_ROUTINE void turn_latent_back(const PathFan<T> fan) {
  const PathFanDerivatives<T> by = fan.derivatives;
  for (std::size_t k = 0; k < fan.paths; ++k) {
    for (const std::size_t c : Columns<T>(fan.columns))
      store(turn_path_back(fan, by, k, c), by.logits[k] + c);
  }
  for (const std::size_t c : Columns<T>(fan.columns)) {
    Pack<T> total;
    for (std::size_t k = 0; k < fan.paths; ++k) total = total + load(by.logits[k] + c);
    for (std::size_t k = 0; k < fan.paths; ++k) add_to(by.logits[k] + c, -fan.gates[k] * total);
  }
}

template <class T>
PATHSUM_LANE_ROUTINE void fan_either_way(const PathFan<T>& fan) {
  if (fan.derivatives.latent) {
    turn_latent_back(fan);
  } else {
    turn_latent(fan);
  }
}

/// ModReLU multiplies u by `factor`. `slope` is the derivative of the new modulus by the old.
template <class T>
struct Shrinkage {
  Pack<T> inverse_modulus;
  Pack<T> factor;
  Pack<T> slope;
};

template <class T>
PATHSUM_LANE_FUNCTION Shrinkage<T> shrinkage(Pack<T> x, Pack<T> y, T threshold, T rounding) {
  const Pack<T> squared = fma(x, x, fma(y, y, rounding * rounding + static_cast<T>(modulus_guard)));
  const Pack<T> inverse = inverse_sqrt(squared);
  const Pack<T> shifted = fma(squared, inverse, threshold);
  if (rounding == 0)
    return {inverse, max(shifted, T{0}) * inverse, select(T{0} < shifted, Pack<T>(T{1}), T{0})};
  const Pack<T> radicand = fma(shifted, shifted, rounding * rounding);
  const Pack<T> inverse_root = inverse_sqrt(radicand);
  const Pack<T> rectified = T{0.5} * fma(radicand, inverse_root, shifted);
  return {inverse, rectified * inverse, rectified * inverse_root};
}

template <class T>
PATHSUM_LANE_ROUTINE void rectify_units(const ModRelu<T> pass) {
  const Planes<T> products = pass.products;
  for (std::size_t u = 0; u < pass.units; ++u) {
    const T threshold = pass.thresholds[u];
    for (const std::size_t c : Columns<T>(pass.columns)) {
      const Pack<T> first = load(products.real[u] + c);
      const Pack<T> second = load(products.imag[u] + c);
      const Pack<T> x = first - second;
      const Pack<T> y = load(products.sum[u] + c) - first - second;
      const Pack<T> factor = shrinkage(x, y, threshold, pass.rounding).factor;
      store(x, products.real[u] + c);
      store(y, products.imag[u] + c);
      store(factor * x, pass.latent[u] + c);
      store(factor * y, pass.latent[pass.units + u] + c);
    }
  }
}

template <class T>
PATHSUM_LANE_ROUTINE void rectify_units_back(const ModRelu<T> pass) {
  for (std::size_t u = 0; u < pass.units; ++u) {
    const T threshold = pass.thresholds[u];
    for (const std::size_t c : Columns<T>(pass.columns)) {
      const Pack<T> x = load(pass.products.real[u] + c);
      const Pack<T> y = load(pass.products.imag[u] + c);
      const Pack<T> p = load(pass.latent[u] + c);
      const Pack<T> q = load(pass.latent[pass.units + u] + c);
      const auto [inverse, factor, slope] = shrinkage(x, y, threshold, pass.rounding);
      const Pack<T> radial = fma(p, x, q * y) * inverse;
      const Pack<T> stretch = radial * inverse * (slope - factor);
      const Pack<T> by_x = fma(stretch, x, factor * p);
      const Pack<T> by_y = fma(stretch, y, factor * q);
      store(by_x - by_y, pass.by_products.real[u] + c);
      store(-(by_x + by_y), pass.by_products.imag[u] + c);
      store(by_y, pass.by_products.sum[u] + c);
      store(radial * slope, pass.latent[u] + c);
    }
  }
}

template <class T>
PATHSUM_LANE_ROUTINE void rectify_either_way(const ModRelu<T>& pass) {
  if (pass.by_products.real) {
    rectify_units_back(pass);
  } else {
    rectify_units(pass);
  }
}

PATHSUM_END_LANES

PATHSUM_KERNEL(fan_out, PathFan<float>, fan_either_way);
PATHSUM_KERNEL(fan_out, PathFan<double>, fan_either_way);
PATHSUM_KERNEL(rectify, ModRelu<float>, rectify_either_way);
PATHSUM_KERNEL(rectify, ModRelu<double>, rectify_either_way);
