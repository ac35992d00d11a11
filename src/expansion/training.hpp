#pragma once

#include "expansion/closed_form.hpp"
#include "expansion/default_recipe.hpp"

namespace pathsum::expansion {

struct Training {
  Expansion expansion;
  std::vector<double> losses;
  std::optional<double> relative_sum_error;
};

/// Trains by the recipe that the options name and measures the error. The paper's ignores the goal.
Training train_expansion(Scenes& scenes, const Region& region, PathIntegrals& integrals, const Goal& goal,
                         Draws& draws);

/// The error of the paper's closed form in the scenes from `first_scene` on, at their masses. `setting`
/// stands in for theirs if they were made without one.
Accuracy measure_oscillators(const Expansion& expansion, const Scenes& scenes, std::size_t first_scene,
                             const std::optional<Setting>& setting, PathIntegrals& integrals, Draws& draws);

}  // namespace pathsum::expansion
