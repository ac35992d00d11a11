#include "lanes/stream.hpp"
#include "pathsum/problem.hpp"

namespace pathsum {

std::unique_ptr<Driver> open_cuda() {
  throw InputError(
      "This build of pathsum has no CUDA; use the device cpu, or build it afresh with nvcc on the PATH.");
}

}  // namespace pathsum
