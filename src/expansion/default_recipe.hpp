#pragma once

#include "expansion/accuracy.hpp"

namespace pathsum::expansion {

struct Goal {
  /// Of K over its peak.
  double tolerance = 0.0;
  /// Whether the largest error must be shown to be within the tolerance. That takes more paths than the
  /// fit, and a caller that wants an integral of K measures the error of that instead.
  bool is_pointwise = true;
};

struct FittedWindow {
  GaussianSum sum;
  Accuracy accuracy;
  /// The root mean square miss over the peak on the targets, after each change in the neuron count.
  std::vector<double> losses;
};

/// Fits a sum of Gaussians to sampled values of K, with more neurons and more samples until fresh
/// estimates find it within the tolerance. The region's times must form one window.
FittedWindow fit_window(Scenes& scenes, const Region& region, PathIntegrals& integrals, const Goal& goal,
                        Draws& draws);

/// One neuron that holds in the close neighbourhood of one probe, to about `tolerance` of K there.
GaussianSum fit_at(const Scenes& scenes, const Probe& probe, PathIntegrals& integrals, double tolerance,
                   Draws& draws);

}  // namespace pathsum::expansion
