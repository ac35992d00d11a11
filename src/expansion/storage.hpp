#pragma once

#include <nlohmann/json_fwd.hpp>

#include "expansion/closed_form.hpp"

namespace pathsum::expansion {

/// A model holds at most this many windows, each an octave of time.
inline constexpr std::size_t max_windows = 24;

nlohmann::json expansion_to_json(const Expansion& expansion);

/// For use within read_model_text. The region must have these dimensions, times and parameters.
Expansion expansion_from_json(const nlohmann::json& contents, Region region);

}  // namespace pathsum::expansion
