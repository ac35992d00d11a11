#include "lanes/dense.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lanes/dense.cpp"
#include <hwy/foreach_target.h>

#include "lanes/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace pathsum::HWY_NAMESPACE {
namespace {

constexpr std::size_t packs_across = vector_registers / 8;

/// Keeps Height outputs of packs_across packs in registers while the inputs stream past.
template <std::size_t Height, class T>
PATHSUM_LANE_FUNCTION void multiply_block(const DenseProduct<T>& product, std::size_t first,
                                          std::size_t column) {
  const Weights<T> weights = product.weights;
  const Rows<T> out = product.out.from_row(first).from_column(column);
  Pack<T> sums[Height][packs_across];
  PATHSUM_UNROLL
  for (std::size_t o = 0; o < Height; ++o) {
    const Pack<T> bias = product.bias ? product.bias[first + o] : T{0};
    PATHSUM_UNROLL
    for (std::size_t p = 0; p < packs_across; ++p) {
      sums[o][p] = product.accumulate ? bias + load(out[o] + p * Pack<T>::size) : bias;
    }
  }
  const T* weight = weights.data + first * weights.output_stride;
  const T* row = product.in.data + column;
  for (std::size_t i = 0; i < weights.inputs; ++i, weight += weights.input_stride, row += product.in.stride) {
    Pack<T> in[packs_across];
    PATHSUM_UNROLL
    for (std::size_t p = 0; p < packs_across; ++p) in[p] = load(row + p * Pack<T>::size);
    PATHSUM_UNROLL
    for (std::size_t o = 0; o < Height; ++o) {
      const Pack<T> factor = weight[o * weights.output_stride];
      PATHSUM_UNROLL
      for (std::size_t p = 0; p < packs_across; ++p) sums[o][p] = fma(factor, in[p], sums[o][p]);
    }
  }
  PATHSUM_UNROLL
  for (std::size_t o = 0; o < Height; ++o) {
    PATHSUM_UNROLL
    for (std::size_t p = 0; p < packs_across; ++p) store(sums[o][p], out[o] + p * Pack<T>::size);
  }
}

template <class T>
void multiply_all(const DenseProduct<T>& product) {
  const std::size_t outputs = product.weights.outputs;
  for (const std::size_t column : ColumnGroups<packs_across * Pack<T>::size>(product.columns)) {
    std::size_t o = 0;
    for (; o + 4 <= outputs; o += 4) multiply_block<4>(product, o, column);
    if (outputs - o == 3) multiply_block<3>(product, o, column);
    if (outputs - o == 2) multiply_block<2>(product, o, column);
    if (outputs - o == 1) multiply_block<1>(product, o, column);
  }
}

template <std::size_t Height, std::size_t Width, class T>
PATHSUM_LANE_FUNCTION void outer_block(const OuterProduct<T>& product, std::size_t top, std::size_t side) {
  const std::size_t lanes = product.sink.lanes;
  const std::size_t period = lanes == 1 ? Pack<T>::size : lanes;
  const Rows<const T> left = product.left.from_row(top);
  const Rows<const T> right = product.right.from_row(side);
  for (const std::size_t lane : Columns<T>(period)) {
    Pack<T> sums[Height][Width];
    for (std::size_t c = lane; c < product.columns; c += period) {
      Pack<T> across[Width];
      PATHSUM_UNROLL
      for (std::size_t r = 0; r < Width; ++r) across[r] = Width > 1 || right ? load(right[r] + c) : T{1};
      PATHSUM_UNROLL
      for (std::size_t l = 0; l < Height; ++l) {
        const Pack<T> down = load(left[l] + c);
        PATHSUM_UNROLL
        for (std::size_t r = 0; r < Width; ++r) sums[l][r] = fma(down, across[r], sums[l][r]);
      }
    }
    PATHSUM_UNROLL
    for (std::size_t l = 0; l < Height; ++l) {
      PATHSUM_UNROLL
      for (std::size_t r = 0; r < Width; ++r) {
        T* to = product.sink.from((top + l) * product.right_rows + side + r).data;
        if (lanes == 1) {
          *to += sum_of_lanes(sums[l][r]);
        } else {
          add_to(to + lane, sums[l][r]);
        }
      }
    }
  }
}

template <std::size_t Height, class T>
void outer_strip(const OuterProduct<T>& product, std::size_t top) {
  std::size_t r = 0;
  for (; r + packs_across <= product.right_rows; r += packs_across) {
    outer_block<Height, packs_across>(product, top, r);
  }
  for (; r < product.right_rows; ++r) outer_block<Height, 1>(product, top, r);
}

template <class T>
void outer_all(const OuterProduct<T>& product) {
  std::size_t l = 0;
  for (; l + 4 <= product.left_rows; l += 4) outer_strip<4>(product, l);
  for (; l < product.left_rows; ++l) outer_strip<1>(product, l);
}

}  // namespace

void multiply_floats(const DenseProduct<float>& product) { multiply_all(product); }
void multiply_doubles(const DenseProduct<double>& product) { multiply_all(product); }
void outer_floats(const OuterProduct<float>& product) { outer_all(product); }
void outer_doubles(const OuterProduct<double>& product) { outer_all(product); }

}  // namespace pathsum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pathsum {

HWY_EXPORT(multiply_floats);
HWY_EXPORT(multiply_doubles);
HWY_EXPORT(outer_floats);
HWY_EXPORT(outer_doubles);

void multiply(const DenseProduct<float>& product) { HWY_DYNAMIC_DISPATCH(multiply_floats)(product); }
void multiply(const DenseProduct<double>& product) { HWY_DYNAMIC_DISPATCH(multiply_doubles)(product); }
void accumulate(const OuterProduct<float>& product) { HWY_DYNAMIC_DISPATCH(outer_floats)(product); }
void accumulate(const OuterProduct<double>& product) { HWY_DYNAMIC_DISPATCH(outer_doubles)(product); }

}  // namespace pathsum
#endif
