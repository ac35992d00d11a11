#include "commands.hpp"

extern "C" {
void openblas_set_num_threads(int count);
// A serial OpenBLAS has none.
[[gnu::weak]] int blas_thread_shutdown_();  // NOLINT(readability-identifier-naming)
}

int main(int argc, char** argv) {
  // OpenBLAS starts a thread per core on loading. pathsum gives them no work, yet each would spin for 0.1 s.
  openblas_set_num_threads(1);
  if (blas_thread_shutdown_ != nullptr) blas_thread_shutdown_();
  return pathsum::cli::run(argc, argv);
}
