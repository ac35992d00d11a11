// pathsum-mpi: the same command on many ranks. `pathsum` turns into it when a launcher has started it.

#include <csignal>
#include <cstdio>

#include "commands.hpp"
#include "launcher.hpp"
#include "pathsum/mpi.hpp"

extern "C" void interrupt_instead(int /*signal*/) { static_cast<void>(std::raise(SIGINT)); }

int main(int argc, char** argv) {
  pathsum::cli::stop_blas_threads();
  int thread_support = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_support);
  const pathsum::Ranks ranks = pathsum::ranks_of(MPI_COMM_WORLD);
  // Ctrl-C reaches the ranks as SIGTERM, and a scheduler can warn of its time limit with SIGUSR1.
  for (const int signal : {SIGTERM, SIGUSR1}) static_cast<void>(std::signal(signal, interrupt_instead));
  if (ranks.own != 0) static_cast<void>(std::freopen("/dev/null", "w", stdout));
  const int status = pathsum::cli::run(argc, argv, ranks);
  MPI_Finalize();
  return status;
}
