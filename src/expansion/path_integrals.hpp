#pragma once

#include <memory>

#include "expansion/scenes.hpp"

namespace pathsum::expansion {

/// Unbiased estimates of K anywhere in a region, from sampled paths. Every target and every error bar of
/// an expansion comes from here.
class PathIntegrals {
 public:
  /// `tolerance` is the error, over the peak, that the slicing must stay well below.
  PathIntegrals(const Scenes& scenes, const Region& region, double tolerance);
  ~PathIntegrals();
  PathIntegrals(const PathIntegrals&) = delete;
  PathIntegrals& operator=(const PathIntegrals&) = delete;

  /// Each to about its relative error, unless that takes too many paths or the run must stop.
  std::vector<Sample> estimate(const std::vector<Probe>& probes, const Vector& relative_errors, Draws& draws);

  [[nodiscard]] std::int64_t paths() const { return paths_; }

 private:
  struct Samplers;

  const Scenes& scenes_;
  Region region_;
  double tolerance_;
  std::unique_ptr<Samplers> samplers_;
  std::int64_t paths_ = 0;
};

/// The relative errors that give an error of `noise` over the peak where K over the peak is `relative`.
inline Vector errors_for(const ComplexVector& relative, double noise) {
  return noise / relative.cwiseAbs().array().max(5.0 * noise).min(1.0);
}

}  // namespace pathsum::expansion
