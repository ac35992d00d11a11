#pragma once

#include <optional>
#include <vector>

#include "potential/propagator.hpp"

/// The propagator as a sum of shifted harmonic oscillators, after Balassa, "On the solution of Euclidean
/// path integrals with neural networks".
namespace pathsum::expansion {

inline constexpr Index max_dimensions = 3;

/// study.tolerance is the largest error of K over the peak of |K| at that time.
TrainedPropagator train(const Study& study, const TrainingBox& box, const StudyMaker& study_at);

/// Throws InputError or a JSON exception if the contents are not a whole, valid expansion for this box.
std::shared_ptr<const Propagator> load(const nlohmann::json& contents, const TrainingBox& box);

// Each of these trains what it needs.
std::vector<Result> kernel(const Study& study, const std::vector<Ends>& points);
std::vector<Result> thermo(const Study& study, const std::vector<double>& betas);
Result ground(const Study& study);

}  // namespace pathsum::expansion
