// traffic FORMULA BETA TOLERANCE, under mpirun: runs `thermo` on one thread a rank, and prints as JSON what
// each stage sends, and its critical path: the CPU time of the slowest rank between one collective and the
// next, summed. That is how long it takes with a core for each rank and a network that costs nothing.

#include <fmt/format.h>

#include <ctime>
#include <map>
#include <nlohmann/json.hpp>

#include "pathsum/mpi.hpp"
#include "pathsum/pathsum.hpp"

namespace {

double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  int thread_support = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_support);
  pathsum::Ranks ranks = pathsum::ranks_of(MPI_COMM_WORLD);

  std::map<std::string, std::map<std::string, double>> stages;
  std::string stage = "setting up";
  double resumed = cpu_seconds();
  const auto close_stretch = [&] {
    double slowest = cpu_seconds() - resumed;
    MPI_Allreduce(MPI_IN_PLACE, &slowest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    stages[stage]["seconds"] += slowest;
    resumed = cpu_seconds();
  };
  ranks.all_gather = [&, plain = ranks.all_gather](std::string_view own, std::span<const std::size_t> sizes,
                                                   char* all) {
    close_stretch();
    plain(own, sizes, all);
    stages[stage]["collectives"] += 1.0;
    stages[stage]["bytes"] += std::reduce(sizes.begin(), sizes.end(), 0.0);
    resumed = cpu_seconds();
  };
  pathsum::Options options{
      .method = pathsum::Method::generator, .tolerance = std::stod(argv[3]), .threads = 1};
  options.on_progress = [&](const pathsum::Progress& progress) {
    close_stretch();
    stage = progress.stage;
    stages[stage]["steps"] += 1.0;
  };
  pathsum::run_together(ranks,
                        [&] { pathsum::thermo({.potential = argv[1]}, {std::stod(argv[2])}, options); });
  close_stretch();
  if (ranks.own == 0) fmt::print("{}\n", nlohmann::json(stages).dump());
  MPI_Finalize();
}
