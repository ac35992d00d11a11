#include "expansion/training.hpp"

#include <fmt/format.h>

#include "expansion/paper_recipe.hpp"
#include "expansion/storage.hpp"

namespace pathsum::expansion {

Accuracy measure_oscillators(const Expansion& expansion, const Scenes& scenes, std::size_t first_scene,
                             const std::optional<Setting>& setting, PathIntegrals& integrals, Draws& draws) {
  Accuracy accuracy;
  for (std::size_t n = first_scene; n < scenes.size(); ++n) {
    for (const GaussianSum& sum :
         expansion.windows_at(scenes[n].length(), setting.value_or(scenes[n].setting)))
      accuracy.include(Accuracy(measure(sum, scenes, n, expansion.region, integrals, draws)));
  }
  return accuracy;
}

Training train_expansion(Scenes& scenes, const Region& region, PathIntegrals& integrals, const Goal& goal,
                         Draws& draws) {
  constexpr int most_neurons = 1000;
  const Options& options = scenes.options();
  if (options.neurons && (*options.neurons < 1 || *options.neurons > most_neurons)) {
    throw InputError(
        fmt::format("The number of neurons must be from 1 to {}, not {}.", most_neurons, *options.neurons));
  }
  const std::vector<Interval> windows = time_windows(region.beta);
  if (windows.size() > max_windows)
    throw InputError(fmt::format("An expansion's times may span a factor of at most 2^{}.", max_windows));

  Training training{.expansion = {.region = region, .length = scenes[0].length()}};
  Expansion& expansion = training.expansion;
  if (options.recipe == Recipe::paper) {
    PaperSettings settings;
    if (options.neurons) settings.neurons = static_cast<std::size_t>(*options.neurons);
    PaperFit fit = fit_paper(scenes, region, settings, draws);
    expansion.oscillators = std::move(fit.oscillators);
    training.losses = std::move(fit.losses);
    training.relative_sum_error = fit.relative_sum_error;
    // The ends of a parameter's range are the hardest, and no K was ever seen there either.
    expansion.accuracy = measure_oscillators(expansion, scenes, 0, std::nullopt, integrals, draws);
    return training;
  }
  for (const Interval& window : windows) {
    Region part = region;
    part.beta = window;
    FittedWindow fit = fit_window(scenes, part, integrals, goal, draws);
    expansion.windows.push_back(std::move(fit.sum));
    expansion.accuracy.include(fit.accuracy);
    training.losses.insert(training.losses.end(), fit.losses.begin(), fit.losses.end());
  }
  return training;
}

}  // namespace pathsum::expansion
