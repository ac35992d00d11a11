#include "launcher.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>

extern "C" {
void openblas_set_num_threads(int count);
// A serial OpenBLAS has none.
[[gnu::weak]] int blas_thread_shutdown_();  // NOLINT(readability-identifier-naming)
}

namespace pathsum::cli {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): no thread has started
  return value != nullptr ? value : "";
}

bool has_other_ranks() {
  if (variable("PATHSUM_ALONE") == "1") return false;
  for (const char* count : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (variable(count) == "1") return false;
    if (!variable(count).empty()) break;
  }
  return !variable("PMIX_RANK").empty() || !variable("PMI_RANK").empty();
}

}  // namespace

void stop_blas_threads() {
  openblas_set_num_threads(1);
  if (blas_thread_shutdown_ != nullptr) blas_thread_shutdown_();
}

void hand_over_to_mpi(const char* const* argv) {
  if (!has_other_ranks()) return;
  const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("pathsum-mpi");
  execv(program.c_str(), const_cast<char* const*>(argv));
  if (variable("PMIX_RANK") == "0" || variable("PMI_RANK") == "0")
    fmt::print(stderr, "pathsum: This pathsum was built without MPI, so every rank does the whole run.\n");
}

}  // namespace pathsum::cli
