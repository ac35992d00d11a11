#pragma once

#include <cstddef>

#include "lanes/dense.hpp"

/// The kernels that draw a slice. Rows are coordinates and columns are paths, unless said otherwise.
namespace pathsum::draw {

/// out[i] = first[i] * a[i] + second[i] * b[i]; without `first`, a[i] is taken as it is.
struct Blend {
  const float* first = nullptr;
  Rows<const float> a;
  const float* second = nullptr;
  Rows<const float> b;
  Rows<float> out;
  std::size_t rows = 0;
  std::size_t columns = 0;
};
void blend(const Blend& task);

/// What a network sees of one coordinate. Its first skip_features also feed the drift directly.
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
inline constexpr std::size_t skip_features = 4;
/// Per coordinate: a weight for each skip feature, a constant drift and a constant change of width.
inline constexpr std::size_t skip_parameters = skip_features + 2;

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
  /// sqrt(frequency * step): drift, width and skew go with its first, second and third power.
  float gain;
};

struct Features {
  const Scales* scales = nullptr;
  Rows<const float> here;
  Rows<const float> predicted;  ///< The harmonic bridge's mean for the next slice.
  Rows<const float> gradient;   ///< Of V less the reference.
  Rows<const float> end;
  Rows<const float> field_of_end;
  Rows<float> out;  ///< One row per feature; in it, coordinate i starts at column i * columns.
  std::size_t rows = 0;
  std::size_t columns = 0;
};
void features(const Features& task);

/// Turns normal noise into a shifted, scaled and skewed one, in place, and adds ln(normal density /
/// actual density) to log_ratio. With a sink, the network's outputs are replaced by the derivatives of
/// ln(actual density), and those for the skip parameters are added to the sink.
struct SkewedStep {
  const Scales* scales = nullptr;
  const float* skip = nullptr;
  Rows<const float> features;
  Rows<float> outputs;  ///< Drift, width and skew, laid out as the features are.
  Rows<float> noise;
  float* log_ratio = nullptr;
  GradientSink<float> skip_sink;
  std::size_t rows = 0;
  std::size_t columns = 0;
};
void skewed_step(const SkewedStep& task);

inline constexpr std::size_t max_components = 16;

/// The same for a Gaussian mixture, for one coordinate.
struct MixtureStep {
  Rows<float> outputs;  ///< All logits, then all means, then all logarithms of widths.
  std::size_t components = 0;
  float mean_gain = 1.0F;
  float width_gain = 1.0F;
  /// The share of a fixed, wide component, which bounds the weights where the others have died out.
  float defence = 0.0F;
  /// Picks the component. Without it nothing is drawn, and the density is that at `noise`.
  const float* uniform = nullptr;
  float* noise = nullptr;
  float* log_ratio = nullptr;
  bool against_normal = true;  ///< If not, log_ratio gets -ln(actual density) alone.
  bool wants_derivatives = false;
  std::size_t columns = 0;
};
void mixture_step(const MixtureStep& task);

}  // namespace pathsum::draw
