#pragma once

#include <optional>
#include <string>

#include "nn/network.hpp"

namespace pathsum {

/// A sentence if the architecture is empty, inconsistent or too large. A negative size that was cast to
/// std::size_t is reported as it was given.
std::optional<std::string> flaw_of(const Architecture& shape);

}  // namespace pathsum
