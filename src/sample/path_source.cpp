#include "sample/path_source.hpp"

namespace pathsum {

PathSource::Traits GeneratorSource::traits() const {
  const SamplerSetup& setup = pool_.setup();
  return {.width = setup.width,
          .tile_operations = static_cast<double>(setup.width) * Sampler::operations(setup),
          .has_independent_paths = setup.segments == 1};
}

TileSums GeneratorSource::draw(const Measurement& measurement, const TileOrder& order, std::size_t worker) {
  Sampler& sampler = pool_[worker];
  if (!sampler.run({.key = order.key, .extras = measurement.extras_for(order)})) return {};
  return measurement.measure(sampler, sampler.absolute_log_weights(), order);
}

bool GeneratorSource::widen_for(double paths) {
  // Starting afresh pays only for a large step.
  constexpr std::size_t least_factor = 4;
  SamplerSetup setup = pool_.setup();
  const std::size_t width = tile_width(setup, paths);
  if (width < least_factor * setup.width) return false;
  setup.width = width;
  pool_ = SamplerPool(setup, workers_);
  return true;
}

}  // namespace pathsum
