#pragma once

#include <optional>

#include "potential/propagator.hpp"

namespace pathsum::generator {

/// `scope` names the problem and range, so that a checkpoint of another training is not resumed.
TrainedPropagator train(const Study& study, const TrainingBox& box,
                        const std::optional<Checkpoint>& checkpoint, const nlohmann::json& scope);

std::shared_ptr<const Propagator> load(const nlohmann::json& contents, const TrainingBox& box);

}  // namespace pathsum::generator
