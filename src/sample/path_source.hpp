#pragma once

#include "generator/sampler_pool.hpp"
#include "measure/measurement.hpp"

namespace pathsum {

/// Gives tiles of weighted paths for one part of an integral. Tiles are independent, and each depends on its
/// order alone.
class PathSource {
 public:
  struct Traits {
    std::size_t width = 0;  ///< The paths in a tile.
    double tile_operations = 0.0;
    Tally::Role role = Tally::Role::part;
    /// Whether each path is drawn and weighed by itself, so that its weight means something alone.
    bool has_independent_paths = true;
    /// An annealed tile costs so much that it may as well give every sum, and so few are drawn that it must.
    bool is_annealed = false;
  };

  virtual ~PathSource() = default;

  [[nodiscard]] virtual Traits traits() const = 0;
  /// No two calls that run at once have the same worker. The sums are empty if the run was given up.
  virtual TileSums draw(const Measurement& measurement, const TileOrder& order, std::size_t worker) = 0;
  /// Changes to far wider tiles, if so many paths call for them. Returns whether it did.
  virtual bool widen_for(double /*paths*/) { return false; }
};

/// A generator's own paths, by importance sampling.
class GeneratorSource final : public PathSource {
 public:
  GeneratorSource(const SamplerSetup& setup, std::size_t workers)
      : pool_(setup, workers), workers_(workers) {}

  [[nodiscard]] Traits traits() const override;
  TileSums draw(const Measurement& measurement, const TileOrder& order, std::size_t worker) override;
  bool widen_for(double paths) override;

 private:
  SamplerPool pool_;
  std::size_t workers_;
};

}  // namespace pathsum
