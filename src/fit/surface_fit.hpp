#pragma once

#include "fit/samples.hpp"
#include "fit/training.hpp"

namespace pathsum {

/// Sets the surface and the output scaling of `data`, and returns the network that belongs to them.
TrainedNetwork fit_surface(const Samples& samples, const Split& split, TrainingPlan plan,
                           Regressor::Data& data, Executor& executor);

}  // namespace pathsum
