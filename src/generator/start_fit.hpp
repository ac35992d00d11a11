#pragma once

#include "exec/executor.hpp"
#include "generator/proposal.hpp"

namespace pathsum {

/// Fits a proposal's start density to its guide's sample by likelihood, which covers every point, before
/// training sharpens it. Returns the operations that this took.
double fit_start(Proposal& proposal, const Guide& guide, Executor& executor);

}  // namespace pathsum
