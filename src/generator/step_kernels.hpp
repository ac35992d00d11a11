#pragma once

#include <cstddef>
#include <cstdint>

#include "generator/draw_kernels.hpp"

/// The kernels of a learned step. Rows are coordinates and columns are paths, unless said otherwise.
namespace pathsum::draw {

/// What a network sees of one coordinate. The polynomial needs only those before far_end.
enum Feature : std::uint8_t {
  position,
  advance,
  force,
  near_end,
  far_end,
  field_of_end,
  last_steps,
  nearness,
  long_nearness,
  context,
  feature_count,
};

/// One coordinate's constants on one slice.
struct Scales {
  float mean_position;
  float end_position;
  float per_position;
  float per_advance;
  float per_force;
  float last_steps;
  float nearness;
  float long_nearness;
  float context;
  /// sqrt(frequency * step): the outputs go with its first to fourth power.
  float gain;
};

/// An MLP with one layer of ramps, for one coordinate at a time. Sampling evaluates it while the features are
/// in registers, which is cheaper.
struct ShallowNetwork {
  const float* parameters = nullptr;
  std::size_t units = 0;
  /// [coordinate][unit], with the features from last_steps on added in, as all paths share those.
  const float* biases = nullptr;
  Rows<float> outputs;
};

struct Features {
  const Scales* scales = nullptr;
  Rows<const float> here;
  Rows<const float> predicted;  ///< The harmonic bridge's mean for the next slice.
  Rows<const float> gradient;   ///< Of V less the reference.
  Rows<const float> end;
  Rows<const float> field_of_end;  ///< Null to make the polynomial's features alone.
  Rows<float> out;                 ///< One row per feature; in it, coordinate i starts at column i * columns.
  ShallowNetwork
      network;  ///< If it has units, its outputs take the place of the features that it alone needs.
  std::size_t rows = 0;
  std::size_t columns = 0;
};
void features(const Features& task);

/// How a step reshapes its normal noise. The four match the first four derivatives of V.
enum Output : std::uint8_t { drift, widening, skew, tail, output_count };

/// The polynomial's terms. Each coordinate may have its own coefficients for the first own_terms, and
/// those after lone_terms need neighbours.
inline constexpr std::size_t own_terms = 13;
inline constexpr std::size_t lone_terms = 23;
inline constexpr std::size_t term_count = 32;
/// A coefficient is a sum over these functions of time: 1, last_steps, nearness and long_nearness.
inline constexpr std::size_t time_functions = 4;

/// Turns normal noise into a shifted, scaled and skewed one with other tails, in place, and adds
/// ln(normal density / actual density) to log_ratio. Each output is a polynomial in the features, plus a
/// network's output if there is one. Coordinates are drawn in turn, and each sees what the neighbours
/// before it drew, which correlates them at no cost to the Jacobian.
struct SkewedStep {
  const Scales* scales = nullptr;
  const float* coefficients = nullptr;    ///< [coordinate][term]
  const Neighbour* neighbours = nullptr;  ///< [coordinate][neighbour_count]
  std::size_t neighbour_count = 0;
  /// The skew bends the noise z by sqrt(z^2 + reach^2): nearer to z^2 if long, and stronger if short.
  float reach = 3.0F;
  Rows<const float> features;
  /// The network's, laid out as the features are. With a sink they become the derivatives of ln density.
  Rows<float> outputs;
  Rows<float> noise;
  /// The noise is already the result, and only its density is wanted.
  bool is_given = false;
  Rows<float> scratch;  ///< One row more than there are coordinates.
  float* log_ratio = nullptr;
  /// For the derivatives of ln density. They take the earlier neighbours' distortions as fixed, which is
  /// right to first order in the coupling; the density itself is exact.
  GradientSink<float> shared_sink;  ///< [time function][term]
  GradientSink<float> own_sink;     ///< [coordinate][own term]
  std::size_t rows = 0;
  std::size_t columns = 0;
};
void skewed_step(const SkewedStep& task);

}  // namespace pathsum::draw
