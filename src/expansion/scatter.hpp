#pragma once

#include "expansion/gaussian_sum.hpp"
#include "expansion/scenes.hpp"

namespace pathsum::expansion {

/// K over its peak, from a closed form.
using RelativeKernel = std::function<ComplexVector(std::span<const Probe>)>;

/// Chooses where to sample. In several dimensions K matters in a tiny part of the region, so most probes
/// go where earlier samples or the closed form show it to matter, and the rest go anywhere.
class Scatter {
 public:
  Scatter(const Scenes& scenes, const Region& region, Draws& draws);

  /// Later probes use only the scenes from `first` up to, but not including, `last`.
  void use_scenes(std::size_t first, std::size_t last);
  /// Tells how large |K| over its peak was found to be.
  void remember(const Probe& probe, double size);

  /// Over the whole region and around the wells.
  std::vector<Probe> anywhere(std::size_t count);
  /// Around what was remembered.
  std::vector<Probe> nearby(std::size_t count);
  /// A mix of both, thinned to an even cover of where the closed form matters, spurious bumps included.
  std::vector<Probe> screened(std::size_t count, const RelativeKernel& kernel);
  /// A probe close to this one.
  Probe beside(Probe probe, double closeness);

  /// The typical width of K around a well, per coordinate.
  [[nodiscard]] const Position& width() const { return width_; }
  /// The same in to - from.
  [[nodiscard]] const Position& reach() const { return reach_; }

 private:
  void place_in_time(Probe& probe);
  [[nodiscard]] Position draw_position(const Scene& scene);
  [[nodiscard]] Position noise();
  [[nodiscard]] Probe confined(Probe probe) const;

  const Scenes& scenes_;
  Region region_;
  Draws& draws_;
  Position width_;
  Position reach_;
  std::size_t first_scene_ = 0;
  std::size_t last_scene_;
  std::vector<Probe> remembered_;
  std::vector<double> interest_;
};

/// Points on the diagonal, evenly spread over the region and on its faces too.
std::vector<Probe> diagonal_sites(const Region& region);

}  // namespace pathsum::expansion
