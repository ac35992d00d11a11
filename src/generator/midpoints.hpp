#pragma once

#include <array>

#include "generator/slice_action.hpp"
#include "lanes/random.hpp"

namespace pathsum {

/// Looks between the slices. Where V has a feature narrower than a step, every coarser rule can agree and be
/// wrong. So a link is halved at a Brownian midpoint, one half is halved again, and so on; each halving gives
/// what doubling the slices once more would add to the logarithm of the integral.
class Midpoints {
 public:
  static constexpr std::size_t halvings = 4;

  Midpoints(SliceAction& action, const Lattice& lattice, std::size_t width);

  /// For the link that ends on slice k. `changes` has a row for each halving, and is added to.
  void look_between(Index k, const Slice& previous, const Slice& now, const RandomKey& key,
                    Rows<double> changes);

 private:
  struct Point {
    Buffer<float> offset;
    Buffer<double> terms;
  };

  void weigh(Index k, Point& point);

  SliceAction& action_;
  const Lattice& lattice_;
  std::array<Point, 3> points_;
  Buffer<float> noise_;
  Buffer<float> pull_;
  Buffer<float> ones_;
  Buffer<double> weights_;
};

}  // namespace pathsum
