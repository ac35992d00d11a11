#include "generator/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace pathsum {
namespace {

constexpr double fewest_wide_tiles = 64.0;
constexpr double widest_tile = 65536.0;
/// With the default of eight threads, ring-sized tiles then fill a large GPU and fit on a small one.
constexpr double bytes_per_tile = 6e8;

/// Rounding can tip the odd path into another component or over a barrier.
constexpr std::size_t most_strays = column_block / 8;

double bytes_per_path(const SamplerSetup& setup) {
  const bool has_network = setup.proposal != nullptr && setup.proposal->shape.has_network;
  const std::size_t units = has_network ? setup.proposal->shape.network.width : 0;
  const std::size_t rows_per_unit =
      has_network && setup.proposal->shape.network.family != Family::mlp ? 24 : 2;
  const std::size_t copies = has_network && setup.proposal->shape.is_shared ? setup.system->dimensions() : 1;
  return static_cast<double>(sizeof(float) *
                             (64 + 52 * setup.system->dimensions() + copies * units * rows_per_unit));
}

bool agree_on(const Sampler& cpu, const Sampler& gpu, std::size_t path) {
  // A path's log density is summed over the coordinates in single precision.
  const double rounding = 2e-5 * static_cast<double>(cpu.setup().system->dimensions());
  const auto is_close = [&](double a, double b) {
    if (!(std::abs(a) < 1e10)) return !(std::abs(b) < 1e10);
    return std::abs(a - b) <= 1e-3 * (1.0 + std::abs(a)) + rounding;
  };
  if (!is_close(cpu.log_weights()[path], gpu.log_weights()[path])) return false;
  if (cpu.log_weights()[path] == -HUGE_VAL) return true;
  for (std::size_t row = 0; row < cpu.setup().system->traits().planes() * Ledger::entry_count; ++row) {
    if (!is_close(cpu.ledger().entries()[row][path], gpu.ledger().entries()[row][path])) return false;
  }
  return true;
}

}  // namespace

std::size_t tile_width(const SamplerSetup& setup, double paths) {
  const double most =
      std::min({paths / fewest_wide_tiles, widest_tile, bytes_per_tile / bytes_per_path(setup)});
  if (setup.device == Device::cpu || !(most > 0.0)) return setup.width;
  return std::max(setup.width, std::bit_floor(static_cast<std::size_t>(most)));
}

void require_agreement(SamplerSetup setup) {
  if (setup.device == Device::cpu) return;
  setup.width = column_block;
  setup.executor = nullptr;
  setup.segments = 1;  // resampling would spread one stray over the whole tile
  const TileRequest request{.extras = {.energy = setup.lattice->boundary.is_closed()}};
  Sampler gpu(setup);
  setup.device = Device::cpu;
  Sampler cpu(setup);
  gpu.run(request);
  cpu.run(request);
  std::size_t strays = 0;
  for (std::size_t path = 0; path < column_block; ++path) strays += agree_on(cpu, gpu, path) ? 0 : 1;
  if (strays <= most_strays) return;
  throw std::runtime_error(
      fmt::format("The GPU and the CPU disagree on {} of {} trial paths, so the GPU can't be trusted; use "
                  "the device cpu.",
                  strays, column_block));
}

}  // namespace pathsum
