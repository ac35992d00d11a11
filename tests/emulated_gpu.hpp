#pragma once

#include <memory>

#include "lanes/stream.hpp"

namespace pathsum::support {

/// A GPU on the host, which runs the device-side source one thread after another. It is strict. The host
/// crashes if it touches the device's memory, and fresh memory holds NaNs. Work waits for the next copy
/// to the host, which throws logic_error if a kernel's task points to the host, if it strays from an
/// allocation, or if two threads share what one writes.
std::unique_ptr<Driver> open_emulated_gpu(std::size_t capacity_bytes = std::size_t{1} << 30);

}  // namespace pathsum::support
