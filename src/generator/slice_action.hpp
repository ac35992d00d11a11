#pragma once

#include "generator/lattice.hpp"
#include "path/action_kernels.hpp"

namespace pathsum {

/// The current slice of a tile of paths, as fluctuations about the mean path.
struct Slice {
  Buffer<float> modes;
  Buffer<float> offset;
  Buffer<float> pull;

  Slice(std::size_t dimensions, std::size_t width)
      : modes(dimensions, width), offset(dimensions, width), pull(dimensions, width) {}
};

/// Evaluates V on one slice of a tile, and turns it into the terms of the action.
class SliceAction {
 public:
  SliceAction(const System& system, const Guide& guide, const Lattice& lattice, std::size_t width);

  /// Points are offsets from the mean path's slice k. `out` has the terms and whatever else is wanted.
  void weigh(Index k, const action::Stretched& offset, const action::Stretched& pull, action::Weighing out);

  [[nodiscard]] Buffer<double> blank_terms() const {
    return {values_.rows() * action::term_count, values_.columns()};
  }

 private:
  const System& system_;
  const Guide& guide_;
  const Lattice& lattice_;
  Buffer<double> x_;
  Buffer<double> values_;
  Buffer<double> gradients_;
};

}  // namespace pathsum
