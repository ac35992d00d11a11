#pragma once

#include "exec/parcel.hpp"
#include "pathsum/result.hpp"

namespace pathsum {

PATHSUM_CARRIED_FIELDS(KernelPoint, from, to, time)
PATHSUM_CARRIED_FIELDS(Density, x, value, imag, error)
PATHSUM_CARRIED_FIELDS(Observable, formula, mean)
PATHSUM_CARRIED_FIELDS(Result, method, status, warnings, seconds, point, log_kernel, kernel, beta,
                       temperature, log_z, free_energy, energy, kinetic_energy, entropy, heat_capacity, gap,
                       levels, density, observables, variational_bound, effective_fraction, paths, slices,
                       projection_beta, grid_points, neurons, validation_error, relative_sum_error,
                       train_rmse, test_rmse, loss_history, convergence, sample_paths)

}  // namespace pathsum
