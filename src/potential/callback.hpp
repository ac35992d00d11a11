#pragma once

#include <memory>

#include "pathsum/problem.hpp"
#include "potential/potential.hpp"

namespace pathsum {

/// The user's own code as a potential. What the callback throws passes through.
std::shared_ptr<const Potential> make_callback_potential(const Callback& callback);

}  // namespace pathsum
