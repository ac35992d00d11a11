// What the generator does differently on a GPU, beyond running the same sampler there.
#pragma once

#include "generator/sampler.hpp"

namespace pathsum {

/// A GPU takes as long over a few hundred paths as over one.
constexpr std::size_t narrowest_tile(Device device) { return device == Device::cpu ? column_block : 512; }

/// The factor on the budgets of work, which are set for two cores.
constexpr double pace_of(Device device) { return device == Device::cpu ? 1.0 : 32.0; }

/// The width for a setup's tiles if `paths` of them are to be drawn. On a GPU it grows as far as that still
/// leaves enough independent tiles for the error bar. It never depends on the card or on the threads.
std::size_t tile_width(const SamplerSetup& setup, double paths);

/// On a GPU, draws a few of the same paths there and on the CPU, and throws unless they agree.
void require_agreement(SamplerSetup setup);

}  // namespace pathsum
