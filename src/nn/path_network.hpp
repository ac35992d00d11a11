#pragma once

#include <algorithm>
#include <vector>

#include "lanes/copy.hpp"
#include "nn/path_block.hpp"
#include "nn/readout.hpp"

namespace pathsum {

/// FeynmaNN: the inputs are the first latent, `depth` blocks transform it, and a readout ends it.
template <class T>
class PathNetwork final : public Feedforward<T> {
 public:
  explicit PathNetwork(const Architecture& shape)
      : shape_(shape),
        blocks_(make_blocks(shape)),
        readout_(blocks_.back().end(), shape.width, shape.outputs, shape.complex_readout) {}

  [[nodiscard]] std::size_t parameter_count() const override { return readout_.end(); }

  [[nodiscard]] std::vector<WeightMatrix> weight_matrices() const override {
    std::vector<WeightMatrix> matrices{readout_.matrix()};
    for (const PathBlock<T>& block : blocks_) block.list_matrices(matrices);
    return matrices;
  }

  void initialise(std::span<T> parameters, const RandomKey& key, T output_gain) const override {
    for (const PathBlock<T>& block : blocks_) block.initialise(parameters, key);
    readout_.initialise(parameters, key, output_gain);
  }

  void forward(const T* parameters, Rows<const T> in, Rows<T> out, std::size_t columns) override {
    columns_ = columns;
    first_latent_.reshape(2 * shape_.inputs, padded(columns));  // the imaginary parts stay zero
    copy_rows(RowCopy<T>{in, first_latent_.view(), shape_.inputs, columns});
    Rows<const T> latent = first_latent_.view();
    for (PathBlock<T>& block : blocks_) {
      block.forward(parameters, latent, columns);
      latent = block.output();
    }
    readout_.forward(parameters, latent, out, columns);
  }

  void differentiate(const T* parameters, Rows<const T> by_output, GradientSink<T> sink,
                     Rows<T> by_input) override {
    by_latent_.reshape(2 * std::max(shape_.inputs, shape_.width), padded(columns_));
    readout_.backward(parameters, blocks_.back().output(), by_output, by_latent_.view(), columns_, sink);
    for (std::size_t b = blocks_.size(); b-- > 0;) {
      blocks_[b].backward(parameters, by_latent_.view(), sink, scratch_);
    }
    if (by_input) copy_rows(RowCopy<T>{by_latent_.view(), by_input, shape_.inputs, columns_});
  }

 private:
  static std::vector<PathBlock<T>> make_blocks(const Architecture& shape) {
    std::vector<PathBlock<T>> blocks;
    blocks.emplace_back(shape, true, 0);
    while (blocks.size() < shape.depth) blocks.emplace_back(shape, false, blocks.back().end());
    return blocks;
  }

  Architecture shape_;
  std::vector<PathBlock<T>> blocks_;
  Readout<T> readout_;
  std::size_t columns_ = 0;
  Buffer<T> first_latent_;
  Buffer<T> by_latent_;
  BlockScratch<T> scratch_;
};

}  // namespace pathsum
