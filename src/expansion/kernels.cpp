#include "expansion/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "expansion/kernels.cpp"
#include <hwy/foreach_target.h>

#include "lanes/pack_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace pathsum::HWY_NAMESPACE {
namespace {

using expansion::NetworkPass;
using expansion::TermPass;

/// Terms are relative to the peak. Within these bounds their products neither overflow nor turn
/// subnormal, which would be a hundred times slower.
constexpr double term_range = 200.0;
constexpr float lowest_hidden = -40.0F;
constexpr float highest_hidden = 25.0F;

template <bool IsComplex>
void sum_terms(const TermPass& pass) {
  for (const std::size_t c : Columns<double>(pass.columns)) {
    store(Doubles(), pass.sum[0] + c);
    if constexpr (IsComplex) store(Doubles(), pass.sum[1] + c);
  }
  for (std::size_t row = 0; row < pass.neurons * pass.images; ++row) {
    const Doubles sign = pass.signs[row / pass.images];
    const std::size_t image = row % pass.images;
    double* const real = pass.terms[0][row];
    const double* const shared = pass.shared[0][image];
    double* const sum = pass.sum[0];
    for (const std::size_t c : Columns<double>(pass.columns)) {
      const Doubles exponent = load(real + c) + load(shared + c);
      Doubles term = sign * bounded_exp(min(max(exponent, -term_range), term_range));
      if constexpr (IsComplex) {
        const Doubles phase = load(pass.terms[1][row] + c) + load(pass.shared[1][image] + c);
        const Doubles imaginary = term * sin(phase);
        store(imaginary, pass.terms[1][row] + c);
        add_to(pass.sum[1] + c, imaginary);
        term = term * cos(phase);
      }
      store(term, real + c);
      add_to(sum + c, term);
    }
  }
}

/// `Inputs` is zero for a count that is known only at run time.
template <std::size_t Inputs>
PATHSUM_LANE_FUNCTION Floats weighted_inputs(Rows<const float> inputs, std::size_t count,
                                             const float* weights) {
  Floats sum;
  PATHSUM_UNROLL
  for (std::size_t i = 0; i < (Inputs == 0 ? count : Inputs); ++i)
    sum = fma(weights[i], load(inputs[i]), sum);
  return sum;
}

template <std::size_t Inputs, bool TwoOutputs, bool Oscillates>
void forward(const NetworkPass pass) {
  for (const std::size_t c : Columns<float>(pass.columns)) {
    const Rows<const float> inputs = pass.inputs.from_column(c);
    Floats real = pass.bias[0];
    Floats imag = pass.bias[1];
    for (std::size_t k = 0; k < pass.neurons; ++k) {
      const std::size_t row = k * pass.input_count;
      const Floats exponent = weighted_inputs<Inputs>(inputs, pass.input_count, pass.weights[0] + row);
      Floats hidden = bounded_exp(min(max(exponent, lowest_hidden), highest_hidden));
      if constexpr (Oscillates) {
        const Floats phase = weighted_inputs<Inputs>(inputs, pass.input_count, pass.weights[1] + row);
        const Floats turned = hidden * sin(phase);
        store(turned, pass.hidden[1][k] + c);
        real = fma(-pass.amplitudes[1][k], turned, real);
        imag = fma(pass.amplitudes[0][k], turned, imag);
        hidden = hidden * cos(phase);
      }
      store(hidden, pass.hidden[0][k] + c);
      real = fma(pass.amplitudes[0][k], hidden, real);
      if constexpr (TwoOutputs) imag = fma(pass.amplitudes[1][k], hidden, imag);
    }
    store(real, pass.outputs[0] + c);
    if constexpr (TwoOutputs) store(imag, pass.outputs[1] + c);
  }
}

/// With s the signs of the misses and h a neuron's value, the loss changes by Re(conj(s) d(a h)).
template <std::size_t Inputs, bool TwoOutputs, bool Oscillates>
void backward(const NetworkPass pass) {
  constexpr std::size_t most = Inputs == 0 ? expansion::max_path_inputs : Inputs;
  const std::size_t count = Inputs == 0 ? pass.input_count : Inputs;
  for (std::size_t k = 0; k < pass.neurons; ++k) {
    // Sums of conj(s) h times each input; the first input is 1.
    Floats real[most];
    Floats imag[most];
    for (const std::size_t c : Columns<float>(pass.columns)) {
      const Floats hidden = load(pass.hidden[0][k] + c);
      Floats along = load(pass.signs[0] + c) * hidden;
      Floats across;
      if constexpr (TwoOutputs) across = -load(pass.signs[1] + c) * hidden;
      if constexpr (Oscillates) {
        const Floats turned = load(pass.hidden[1][k] + c);
        along = fma(load(pass.signs[1] + c), turned, along);
        across = fma(load(pass.signs[0] + c), turned, across);
      }
      PATHSUM_UNROLL
      for (std::size_t i = 0; i < count; ++i) {
        const Floats input = load(pass.inputs[i] + c);
        real[i] = fma(along, input, real[i]);
        if constexpr (TwoOutputs) imag[i] = fma(across, input, imag[i]);
      }
    }
    const float a = pass.amplitudes[0][k];
    const float b = TwoOutputs ? pass.amplitudes[1][k] : 0.0F;
    PATHSUM_UNROLL
    for (std::size_t i = 0; i < count; ++i) {
      const float along = sum_of_lanes(real[i]);
      const float across = TwoOutputs ? sum_of_lanes(imag[i]) : 0.0F;
      pass.weight_gradient[0][k * count + i] = a * along - b * across;
      if constexpr (Oscillates) pass.weight_gradient[1][k * count + i] = -(a * across + b * along);
      if (i > 0) continue;
      pass.amplitude_gradient[0][k] = along;
      if constexpr (TwoOutputs) pass.amplitude_gradient[1][k] = -across;
    }
  }
}

template <std::size_t Inputs, bool TwoOutputs, bool Oscillates>
double loss_and_gradient(const NetworkPass& pass) {
  forward<Inputs, TwoOutputs, Oscillates>(pass);
  Floats loss;
  for (std::size_t plane = 0; plane < (TwoOutputs ? 2 : 1); ++plane) {
    Floats signs;
    for (const std::size_t c : Columns<float>(pass.columns)) {
      const Floats miss = load(pass.outputs[plane] + c) - load(pass.targets[plane] + c);
      const Floats sign = copysign(Floats(1.0F), miss);
      store(sign, pass.signs[plane] + c);
      signs = signs + sign;
      loss = loss + abs(miss);
    }
    if (pass.bias_gradient != nullptr) pass.bias_gradient[plane] = sum_of_lanes(signs);
  }
  if (pass.bias_gradient != nullptr) backward<Inputs, TwoOutputs, Oscillates>(pass);
  return sum_of_lanes(loss);
}

template <std::size_t Inputs>
double run_with_inputs(const NetworkPass& pass) {
  if (pass.weights[1] != nullptr) return loss_and_gradient<Inputs, true, true>(pass);
  return pass.targets[1] != nullptr ? loss_and_gradient<Inputs, true, false>(pass)
                                    : loss_and_gradient<Inputs, false, false>(pass);
}

}  // namespace

void expansion_products(const expansion::RowProducts& products) {
  for (std::size_t row = 0; row < products.left_rows * products.right_rows; ++row) {
    const double* const left = products.left[row / products.right_rows];
    const double* const right = products.right[row % products.right_rows];
    double* const out = products.out[row];
    for (const std::size_t c : Columns<double>(products.columns))
      store(load(left + c) * load(right + c), out + c);
  }
}

void expansion_terms(const TermPass& pass) {
  if (pass.terms[1]) {
    sum_terms<true>(pass);
  } else {
    sum_terms<false>(pass);
  }
}

double expansion_network(const NetworkPass& pass) {
  // One coordinate and no parameter, whose sums then stay in registers.
  constexpr std::size_t fewest_inputs = 4;
  return pass.input_count == fewest_inputs ? run_with_inputs<fewest_inputs>(pass) : run_with_inputs<0>(pass);
}

void expansion_adam(const expansion::AdamPass& pass) {
  using expansion::AdamPass;
  for (const std::size_t c : Columns<float>(pass.count)) {
    // The small constants keep an idle parameter's averages from turning subnormal.
    const Floats gradient = load(pass.gradient + c) + 1e-15F;
    const Floats mean = fma(load(pass.mean + c) - gradient, AdamPass::mean_decay, gradient);
    const Floats squared = fma(gradient, gradient, 1e-12F);
    const Floats mean_square = fma(load(pass.mean_square + c) - squared, AdamPass::square_decay, squared);
    store(mean, pass.mean + c);
    store(mean_square, pass.mean_square + c);
    add_to(pass.parameters + c, -pass.rate * mean * inverse_sqrt(mean_square));
  }
}

}  // namespace pathsum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pathsum {

HWY_EXPORT(expansion_products);
HWY_EXPORT(expansion_terms);

HWY_EXPORT(expansion_network);
HWY_EXPORT(expansion_adam);

void expansion::multiply_rows(const RowProducts& products) {
  HWY_DYNAMIC_DISPATCH(expansion_products)(products);
}
void expansion::exponentiate_terms(const TermPass& pass) { HWY_DYNAMIC_DISPATCH(expansion_terms)(pass); }
double expansion::run_network(const NetworkPass& pass) {
  return HWY_DYNAMIC_DISPATCH(expansion_network)(pass);
}
void expansion::step_adam(const AdamPass& pass) { HWY_DYNAMIC_DISPATCH(expansion_adam)(pass); }

}  // namespace pathsum
#endif
