#include "lanes/dense.hpp"

#include <algorithm>

#define PATHSUM_KERNEL_FILE "lanes/dense.cpp"
#include "lanes/kernel.hpp"

PATHSUM_BEGIN_LANES

constexpr std::size_t packs_across = one_path_a_thread ? 1 : vector_registers / 8;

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
PATHSUM_LANE_ROUTINE void multiply_all(const DenseProduct<T>& product) {
  const std::size_t outputs = product.weights.outputs;
  for (const std::size_t column : ColumnGroups<packs_across * Pack<T>::size>(product.columns)) {
    std::size_t o = 0;
    if constexpr (one_path_a_thread) {  // a thread has the registers to read its inputs less often
      for (; o + 16 <= outputs; o += 16) multiply_block<16>(product, o, column);
    }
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
PATHSUM_LANE_ROUTINE void outer_strip(const OuterProduct<T>& product, std::size_t top, std::size_t side) {
  for (; side + packs_across <= product.right_rows; side += packs_across) {
    outer_block<Height, packs_across>(product, top, side);
  }
  for (; side < product.right_rows; ++side) outer_block<Height, 1>(product, top, side);
}

// With one lane, outer_block ends in a sum across the pack for every parameter, which costs more than
// the products do. So the right rows are transposed into panels, and the lanes run over parameters.
constexpr std::size_t panel_rows = 16;
constexpr std::size_t panel_size = panel_rows * column_block;

template <class T>
PATHSUM_LANE_FUNCTION void interleave_four(Rows<const T> rows, std::size_t columns, T* to) {
  for (const std::size_t c : Columns<T>(columns)) {
    store_interleaved(load(rows[0] + c), load(rows[1] + c), load(rows[2] + c), load(rows[3] + c), to + 4 * c);
  }
}

/// panel[c * panel_rows + r] = rows[r][c].
template <class T>
PATHSUM_LANE_ROUTINE void transpose_panel(Rows<const T> rows, T* panel) {
  constexpr std::size_t quarter = panel_size / 4;
  alignas(64) T quarters[panel_size];
  for (std::size_t r = 0; r < 4; ++r) {
    interleave_four<T>({rows[r], 4 * rows.stride}, column_block, quarters + r * quarter);
  }
  interleave_four<T>({quarters, quarter}, quarter, panel);
}

/// Adds one block of columns to Height rows of the sink, each Packs wide.
template <std::size_t Height, std::size_t Packs, class T>
PATHSUM_LANE_FUNCTION void panel_block(Rows<const T> left, const T* panels, Rows<T> sink) {
  Pack<T> sums[Height][Packs];
  for (std::size_t c = 0; c < column_block; ++c) {
    Pack<T> across[Packs];
    PATHSUM_UNROLL
    for (std::size_t p = 0; p < Packs; ++p) {
      const std::size_t r = p * Pack<T>::size;
      across[p] = load(panels + r / panel_rows * panel_size + r % panel_rows + c * panel_rows);
    }
    PATHSUM_UNROLL
    for (std::size_t l = 0; l < Height; ++l) {
      const Pack<T> factor = left[l][c];
      PATHSUM_UNROLL
      for (std::size_t p = 0; p < Packs; ++p) sums[l][p] = fma(factor, across[p], sums[l][p]);
    }
  }
  PATHSUM_UNROLL
  for (std::size_t l = 0; l < Height; ++l) {
    PATHSUM_UNROLL
    for (std::size_t p = 0; p < Packs; ++p) add_to(sink[l] + p * Pack<T>::size, sums[l][p]);
  }
}

/// Takes as many groups of Panels panels as fit from `side` on, and returns the first right row left.
template <std::size_t Panels, class T>
PATHSUM_LANE_ROUTINE std::size_t outer_by_panels(const OuterProduct<T>& product, std::size_t side) {
  constexpr std::size_t width = Panels * panel_rows;
  constexpr std::size_t packs = std::min(width / Pack<T>::size, packs_across);
  constexpr std::size_t height = std::min<std::size_t>(4 * packs_across / packs, 8);
  alignas(64) T panels[Panels * panel_size];
  for (; side + width <= product.right_rows; side += width) {
    for (const std::size_t column : ColumnGroups<column_block>(product.columns)) {
      const Rows<const T> left = product.left.from_column(column);
      const Rows<const T> right = product.right.from_row(side).from_column(column);
      for (std::size_t p = 0; p < Panels; ++p) {
        transpose_panel(right.from_row(p * panel_rows), panels + p * panel_size);
      }
      for (const std::size_t r : ColumnGroups<packs * Pack<T>::size>(width)) {
        const T* across = panels + r / panel_rows * panel_size + r % panel_rows;
        const Rows<T> sink{product.sink.data + side + r, product.right_rows};
        std::size_t l = 0;
        for (; l + height <= product.left_rows; l += height) {
          panel_block<height, packs>(left.from_row(l), across, sink.from_row(l));
        }
        for (; l + 4 <= product.left_rows; l += 4) {
          panel_block<4, packs>(left.from_row(l), across, sink.from_row(l));
        }
        for (; l < product.left_rows; ++l) panel_block<1, packs>(left.from_row(l), across, sink.from_row(l));
      }
    }
  }
  return side;
}

template <class T>
PATHSUM_LANE_ROUTINE void outer_all(const OuterProduct<T>& product) {
  std::size_t side = 0;
  if constexpr (!one_path_a_thread) {
    if (product.sink.lanes == 1 && product.left_rows >= 4) {
      side = outer_by_panels<4>(product, side);
      side = outer_by_panels<2>(product, side);
      side = outer_by_panels<1>(product, side);
    }
  }
  std::size_t l = 0;
  for (; l + 4 <= product.left_rows; l += 4) outer_strip<4>(product, l, side);
  for (; l < product.left_rows; ++l) outer_strip<1>(product, l, side);
}

PATHSUM_END_LANES

PATHSUM_KERNEL(launch_product, DenseProduct<float>, multiply_all);
PATHSUM_KERNEL(launch_product, DenseProduct<double>, multiply_all);
PATHSUM_KERNEL(accumulate, OuterProduct<float>, outer_all);
PATHSUM_KERNEL(accumulate, OuterProduct<double>, outer_all);

#if PATHSUM_HOST_PASS
namespace pathsum {
namespace {

template <class T>
DenseProduct<T> mirrored(DenseProduct<T> product) {
  Weights<T>& weights = product.weights;
  if (weights.outputs == 0) return product;
  const std::size_t last =
      (weights.outputs - 1) * weights.output_stride + (weights.inputs - 1) * weights.input_stride;
  weights.data = mirror(weights.data, weights.inputs == 0 ? 0 : last + 1);
  product.bias = mirror(product.bias, weights.outputs);
  return product;
}

}  // namespace

void multiply(const DenseProduct<float>& product) { launch_product(mirrored(product)); }
void multiply(const DenseProduct<double>& product) { launch_product(mirrored(product)); }

}  // namespace pathsum
#endif
