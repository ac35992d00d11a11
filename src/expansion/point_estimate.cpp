#include "expansion/point_estimate.hpp"

#include <algorithm>

#include "generator/measurement.hpp"
#include "generator/slicing.hpp"

namespace pathsum::expansion {
namespace {

constexpr double fewest_tiles = 5.0;
constexpr int most_refinements = 3;
/// The variance of one path's weight that the budget allows for, and the budget's bounds.
constexpr double affordable_variance = 4.0;
constexpr double smallest_budget = 4096.0;
constexpr double largest_budget = 2e7;

}  // namespace

PointEstimate estimate_point(const Study& study, const ConditionedGenerator& generator, const Ends& ends,
                             double error, const RandomKey& key) {
  const System& system = study.system;
  const std::optional<int>& fixed = study.options.slices;
  const bool is_token = error >= 1.0;
  const std::size_t width = error < 3e-3 ? 4 * column_block : column_block;
  const double most_tiles = std::clamp(affordable_variance / square(error), smallest_budget, largest_budget) /
                            static_cast<double>(width);
  const Matrix starts = ends.from.replicate(1, static_cast<Index>(width));
  const Matrix stops = ends.to.replicate(1, static_cast<Index>(width));
  Index slices = fixed ? multiple_of_four(std::max(*fixed, 8)) : generator.slices_at(ends.beta);
  for (int refinements = 0;; ++refinements) {
    const Lattice lattice(system, generator.guide, Boundary::given, ends.beta, slices);
    Sampler sampler({.system = &system,
                     .guide = &generator.guide,
                     .lattice = &lattice,
                     .proposal = &generator.proposal,
                     .width = width});
    const auto extend = [&](Tally& tally, double tiles, const RandomKey& stream) {
      while (static_cast<double>(tally.tiles()) < tiles) {
        sampler.run({.key = stream.at_tile(tally.tiles()), .starts = &starts, .ends = &stops});
        tally.add(Measurement::basic_sums(sampler));
      }
    };
    // Paths that decide when to stop would bias their own mean, so a pilot decides and is thrown away.
    double needed = is_token ? 2.0 : fewest_tiles;
    Tally pilot;
    for (double tiles = fewest_tiles; !is_token; tiles *= 2.0) {
      extend(pilot, tiles, key.branch(2 * refinements));
      const double shortfall =
          std::fmax(variance_of(pilot.total()) / square(error), has_heavy_tail(pilot.total()) ? 4.0 : 0.0);
      needed = std::clamp(tiles * shortfall, fewest_tiles, most_tiles);
      if (needed < 12.0 * tiles) break;
    }
    if (!fixed && !is_token && refinements < most_refinements) {
      const SlicingError slicing = extrapolate_slices({&pilot}, 1, system).slicing;
      if (slicing.certain_error > slicing_share * error) {
        slices = more_slices(slices, slicing, slicing_share * error);
        continue;
      }
    }
    Tally tally;
    extend(tally, needed, key.branch(2 * refinements + 1));
    const Extrapolated found = extrapolate_slices({&tally}, 1, system);
    const WeightedSums& total = tally.total();
    // Positions are in single precision, and a few heavy paths understate their own scatter.
    const double rounding =
        2e-7 * (10.0 + std::abs(found.logarithm.real() + ends.beta * generator.guide.reference.energy));
    return {found.logarithm, std::sqrt(variance_of(total)) * (has_heavy_tail(total) ? 3.0 : 1.0),
            std::hypot(found.slicing.error, rounding),
            std::llround(total.paths + static_cast<double>(pilot.tiles() * width)), slices};
  }
}

}  // namespace pathsum::expansion
