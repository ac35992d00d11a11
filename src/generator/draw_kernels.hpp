#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "lanes/dense.hpp"

/// The kernels that draw from bridges and mixtures. Rows are coordinates and columns are paths, unless
/// said otherwise.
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

/// values[c] = factor * (values[c] + slope * c) + constant, for one row.
struct Ramp {
  float* values = nullptr;
  float factor = 1.0F;
  float slope = 0.0F;
  float constant = 0.0F;
  std::size_t columns = 0;
};
void add_ramp(const Ramp& task);

struct Neighbour {
  std::uint32_t row = 0;
  float coupling = 0.0F;
};

/// out[i] = the sum over i's neighbours of coupling * in[row]
struct Combination {
  const Neighbour* neighbours = nullptr;  ///< [row][neighbour_count]
  std::size_t neighbour_count = 0;
  Rows<const float> in;
  Rows<float> out;
  std::size_t rows = 0;
  std::size_t columns = 0;
};
void combine(const Combination& task);

inline constexpr std::size_t parent_count = 3;

/// What one coordinate of a first point knows of those before it.
enum Clue : std::uint8_t {
  field,       // a linear function of them
  bent_field,  // its parents' share of it, levelling off
  even_field,  // their distances from the centre
  clue_count,
};

struct Clues {
  Rows<const float> local;
  std::array<std::uint32_t, parent_count> parents{};
  std::array<float, parent_count> couplings{};
  std::array<float, parent_count> learned{};  ///< Added to the field, which is already there.
  std::size_t known = 0;                      ///< How many of the parents exist.
  Rows<float> out;                            ///< The clues, and then the parents' positions.
  std::size_t columns = 0;
};
void clues(const Clues& task);

inline constexpr std::size_t max_components = 16;

/// Turns normal noise into a draw from a Gaussian mixture, in place, for one coordinate, and adds
/// ln(normal density / actual density) to log_ratio.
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
  bool against_normal = true;      ///< If not, log_ratio gets -ln(actual density) alone.
  bool wants_derivatives = false;  ///< Those of ln(actual density) then replace the outputs.
  std::size_t columns = 0;
};
void mixture_step(const MixtureStep& task);

}  // namespace pathsum::draw
