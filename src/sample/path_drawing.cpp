#include "sample/path_drawing.hpp"

#include <fmt/format.h>

namespace pathsum {
namespace {

constexpr double max_numbers = 2e7;

/// Paths of one population are related, so neighbours in the list come from different ones.
void add_annealed(Annealer& annealer, const SamplerSetup& setup, const RandomKey& key, Executor& executor,
                  Paths& paths) {
  const System& system = *setup.system;
  const std::size_t count = paths.log_weights.size();
  const std::size_t tiles = round_up(count, annealer.width()) / annealer.width();
  SamplerPool pool(following(setup, annealer.width()), executor.workers());
  std::ranges::fill(paths.log_weights, -HUGE_VAL);
  executor.for_each(tiles, [&](std::size_t tile, std::size_t worker) {
    Population* population = annealer.anneal(key.at_tile(tile), worker);
    if (population == nullptr) return;
    const Eigen::ArrayXd log_weights = follow(*population, pool[worker], {}, key.branch(0).at_tile(tile));
    const PathTile& drawn = population->paths();
    const Boundary& boundary = setup.lattice->boundary;
    for (std::size_t c = 0, p = tile; p < count; ++c, p += tiles) {
      Eigen::Map<Matrix> positions(&paths.positions[p * paths.times.size() * paths.dimensions],
                                   system.dimensions(), drawn.slices + 1);
      for (Index k = 0; k <= drawn.slices; ++k) positions.col(k) = drawn.point(k, c);
      if (boundary.is_pinned())
        positions(Eigen::indexing::all, {Index{0}, drawn.slices}) << boundary.from, boundary.to;
      positions = system.length.asDiagonal() * positions;
      paths.log_weights[p] = log_weights[static_cast<Index>(c)];
      if (!paths.phases.empty()) paths.phases[p] = -pool[worker].ledger().entry(Ledger::action, c).imag();
    }
  });
}

}  // namespace

Paths draw_paths(const Estimator& estimator, std::size_t count, const RandomKey& key, Executor& executor) {
  const SamplerSetup& first = estimator.main_setup();
  const System& system = *first.system;
  const std::size_t d = system.dimensions();
  const std::size_t points = first.lattice->slices + 1;
  if (count == 0 || static_cast<double>(count) * static_cast<double>(points * d) > max_numbers) {
    throw InputError(
        fmt::format("The count must be from 1 to a limit of {:.0f} for paths of this size; for more, run "
                    "again with another --seed.",
                    std::floor(max_numbers / static_cast<double>(points * d))));
  }
  Paths paths{.dimensions = d,
              .log_weights = std::vector<double>(count),
              .positions = std::vector<double>(count * points * d)};
  for (std::size_t k = 0; k < points; ++k)
    paths.times.push_back(static_cast<double>(k) / static_cast<double>(points - 1));
  if (system.traits().is_complex) paths.phases.resize(count);

  if (Annealer* annealer = estimator.annealer()) {
    add_annealed(*annealer, first, key, executor, paths);
    return paths;
  }

  // Each path picks its stratum by itself, so any subset of the paths is a fair sample.
  const std::vector<PlannedDraws> generators = estimator.generators();
  Vector shares(generators.size());
  for (Index s = 0; s < shares.size(); ++s) shares[s] = generators[s].paths;
  const std::vector<float> picks = uniforms(key, count);
  std::vector<std::vector<std::size_t>> members(shares.size());
  for (std::size_t p = 0; p < count; ++p) {
    Index s = 0;
    for (double left = picks[p]; s + 1 < shares.size() && left > shares[s]; ++s) left -= shares[s];
    members[s].push_back(p);
  }
  for (std::size_t s = 0; s < members.size(); ++s) {
    SamplerSetup setup = generators[s].setup;
    setup.width = column_block;
    setup.width = tile_width(setup, static_cast<double>(members[s].size()));
    const Lattice& lattice = *setup.lattice;
    SamplerPool pool(setup, executor.workers());
    executor.for_each(
        round_up(members[s].size(), setup.width) / setup.width, [&](std::size_t tile, std::size_t worker) {
          const std::span<const std::size_t> own = std::span(members[s]).subspan(tile * setup.width);
          const std::size_t used = std::min(own.size(), setup.width);
          const auto keep = [&](Index k, const Buffer<float>& offsets) {
            for (Index i = 0; i < system.dimensions(); ++i) {
              for (std::size_t c = 0; c < used; ++c) {
                paths.positions[(own[c] * points + k) * d + i] =
                    system.length[i] * (lattice.mean_path(i, lattice.column(k)) + offsets[i][c]);
              }
            }
          };
          Sampler& sampler = pool[worker];
          sampler.run({.key = key.branch(s).at_tile(tile), .on_slice = keep});
          for (std::size_t c = 0; c < used; ++c) {
            paths.log_weights[own[c]] =
                sampler.log_weights()[c] + lattice.log_constant - std::log(shares[static_cast<Index>(s)]);
            if (!paths.phases.empty())
              paths.phases[own[c]] = -sampler.ledger().entry(Ledger::action, c).imag();
          }
        });
  }
  return paths;
}

}  // namespace pathsum
