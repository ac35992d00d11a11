#pragma once

// The library itself does not link MPI: a program that includes this header does.
#include <mpi.h>

#include <numeric>
#include <vector>

#include "pathsum/ranks.hpp"

namespace pathsum {

/// Every rank of the communicator calls this. MPI must allow at least MPI_THREAD_FUNNELED.
inline Ranks ranks_of(MPI_Comm communicator) {
  const auto ask = [](auto question, MPI_Comm about) {
    int answer = 0;
    question(about, &answer);
    return static_cast<std::size_t>(answer);
  };
  const auto all_gather = [communicator](std::string_view own, std::span<const std::size_t> sizes,
                                         char* all) {
    const std::vector<int> counts(sizes.begin(), sizes.end());
    std::vector<int> starts(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    MPI_Allgatherv(own.data(), static_cast<int>(own.size()), MPI_BYTE, all, counts.data(), starts.data(),
                   MPI_BYTE, communicator);
  };
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  Ranks ranks{ask(MPI_Comm_rank, communicator), ask(MPI_Comm_size, communicator), ask(MPI_Comm_size, machine),
              all_gather};
  MPI_Comm_free(&machine);
  return ranks;
}

}  // namespace pathsum
