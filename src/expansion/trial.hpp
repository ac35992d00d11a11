#pragma once

#include "expansion/state_mesh.hpp"
#include "expansion/training.hpp"
#include "stats/estimates.hpp"

/// What thermodynamics and the ground state share. Each is an integral of K, so its error is the same
/// integral of the closed form's miss, which fresh paths estimate.
namespace pathsum::expansion {

/// A linear functional of the closed form's miss, from one unbiased term per fresh estimate.
struct Deviation {
  Complex mean;
  double noise = 0.0;

  explicit Deviation(const ComplexVector& terms)
      : mean(terms.mean()),
        noise((terms.array() - mean).matrix().norm() / static_cast<double>(terms.size())) {}

  [[nodiscard]] Estimate as_error_of(Complex value, bool is_complex, double bias) const {
    return make_estimate(value, is_complex, noise, std::hypot(std::abs(mean), bias));
  }
};

/// A closed form, and the means to check it.
struct Trial {
  Trial(const Study& study, const Region& over, double tolerance, double slicing, Draws& draws)
      : region(over),
        scenes(study, region),
        integrals(scenes, region, slicing),
        training(train_expansion(scenes, region, integrals, {tolerance, false}, draws)),
        sum(training.expansion.windows_at(scenes[0].length(), Setting::Zero())[0]) {}

  /// K on the faces of the range over its peak, from paths: the closed form can't resolve it.
  double leak(Draws& draws);

  /// Draws some of the `probes`, and for each returns a term whose mean is the sum over all probes of
  /// weight times (true - closed form), to an error of about `noise`. `bias` gets that of the slicing.
  ComplexVector miss_terms(const std::vector<Probe>& probes, const ComplexVector& fitted,
                           const Vector& weights, double noise, std::vector<std::size_t>& chosen,
                           double& bias, Draws& draws);

  [[nodiscard]] Result blank_result() const {
    return {.method = Method::expansion,
            .paths = integrals.paths(),
            .neurons = training.expansion.neurons(),
            .relative_sum_error = training.relative_sum_error};
  }

  Region region;
  Scenes scenes;
  PathIntegrals integrals;
  Training training;
  GaussianSum sum;
};

/// Trains, with a tighter tolerance and a wider range each time, until the leading error is within the
/// study's tolerance. `logarithmic` is that tolerance as one of a logarithm of K.
Result converge(const Study& study, double logarithmic,
                const std::function<Region(const Scene&, double)>& range,
                const std::function<Result(Trial&, double)>& conclude, Draws& draws);

}  // namespace pathsum::expansion
