#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

namespace pathsum {

/// Processes that share a run. `pathsum/mpi.hpp` makes one from a communicator.
struct Ranks {
  std::size_t own = 0;
  std::size_t count = 1;
  /// The ranks that divide this machine's cores between them, this one included.
  std::size_t on_this_machine = 1;
  /// Fills `all` with every rank's bytes, in the order of the ranks. `sizes` holds each one's count.
  std::function<void(std::string_view own, std::span<const std::size_t> sizes, char* all)> all_gather;
};

/// Every rank calls this with a job that asks pathsum the same questions in the same order, from the
/// calling thread. The ranks split the work and all get the results, with the digits of a single
/// process. Only rank 0 reads and writes files. If the job throws on any rank, this throws on all.
///
/// Ranks whose `description`s differ are refused.
void run_together(const Ranks& ranks, const std::function<void()>& job, std::string_view description = {});

}  // namespace pathsum
