#pragma once

#include "expansion/oscillators.hpp"
#include "expansion/scenes.hpp"

namespace pathsum::expansion {

struct PaperSettings {
  std::size_t neurons = 50;
  /// Multiples of `batch`.
  Index training_paths = 40'960;
  Index validation_paths = 10'240;
  Index test_paths = 20'480;
  int epochs = 400;
  double multisine_share = 0.25;
  /// Unset: only for a complex potential that real frequencies fit poorly.
  std::optional<bool> complex_frequencies;

  static constexpr Index batch = 256;
};

struct PaperFit {
  OscillatorSum oscillators;
  /// The mean absolute miss on the validation paths over their mean |y|, as training goes on.
  std::vector<double> losses;
  /// E_rel on the test paths.
  double relative_sum_error = 0.0;
};

/// Fits the published network to exp(-integral of V) on smooth random paths.
PaperFit fit_paper(const Scenes& scenes, const Region& region, const PaperSettings& settings, Draws& draws);

}  // namespace pathsum::expansion
