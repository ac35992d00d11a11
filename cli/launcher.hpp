#pragma once

namespace pathsum::cli {

/// OpenBLAS starts a thread per core on loading. pathsum gives them no work, yet each would spin for 0.1 s.
void stop_blas_threads();

/// If mpirun or srun started this process, replaces it with the pathsum-mpi beside it. That is a program
/// of its own so that a plain run does not wait for MPI's libraries to load.
void hand_over_to_mpi(const char* const* argv);

}  // namespace pathsum::cli
