// Callers hold tables row after row; networks want one column per example, a block at a time.
#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "nn/network.hpp"

namespace pathsum {

constexpr std::size_t tiles_for(std::size_t examples) {
  return round_up(examples, column_block) / column_block;
}

/// The rows of a table that belong to one tile: column_block of them, or fewer at the end.
template <class T>
std::span<T> tile_of(std::span<T> table, std::size_t row_length, std::size_t tile) {
  const std::span<T> rest = table.subspan(tile * column_block * row_length);
  return rest.first(std::min(rest.size(), column_block * row_length));
}

/// Columns beyond the table's rows become zero.
template <class T>
void to_columns(std::span<const T> table, Buffer<T>& tile) {
  if (table.size() < tile.size()) tile.fill(T{0});
  const std::size_t examples = table.size() / tile.rows();
  for (std::size_t r = 0; r < tile.rows(); ++r) {
    for (std::size_t c = 0; c < examples; ++c) tile[r][c] = table[c * tile.rows() + r];
  }
}

template <class T>
void to_table(const Buffer<T>& tile, std::span<T> table) {
  const std::size_t examples = table.size() / tile.rows();
  for (std::size_t r = 0; r < tile.rows(); ++r) {
    for (std::size_t c = 0; c < examples; ++c) table[c * tile.rows() + r] = tile[r][c];
  }
}

/// A network with one tile of inputs and outputs. The tile stays in the cache through all layers.
template <class T>
struct TileNetwork {
  explicit TileNetwork(const Architecture& shape)
      : network(make_feedforward<T>(shape)),
        in(shape.inputs, column_block),
        out(shape.outputs, column_block) {}

  void forward(const T* parameters) { network->forward(parameters, in.view(), out.view(), column_block); }

  void forward(const T* parameters, std::span<const T> inputs, std::span<T> outputs, std::size_t tile) {
    to_columns(tile_of(inputs, in.rows(), tile), in);
    forward(parameters);
    to_table(out, tile_of(outputs, out.rows(), tile));
  }

  /// `out` holds the derivatives by the outputs, and `in` receives those by the inputs if asked.
  void backward(const T* parameters, GradientSink<T> sink, bool wants_inputs) {
    network->differentiate(parameters, out.view(), sink, wants_inputs ? in.view() : Rows<T>{});
  }

  std::unique_ptr<Feedforward<T>> network;
  Buffer<T> in;
  Buffer<T> out;
};

}  // namespace pathsum
