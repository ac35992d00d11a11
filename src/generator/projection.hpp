#pragma once

#include <functional>

#include "pathsum/result.hpp"
#include "potential/study.hpp"

namespace pathsum {

/// ln Z at a beta, to a tolerance. Only the final call needs densities and observables.
using PartitionFunction = std::function<Result(double beta, double tolerance, bool is_final)>;

/// The ground state from Z at low temperatures, with no assumption about the gap.
///
/// With Z = exp(-beta E0) (1 + x), E0 lies above the free energy by ln(1 + x) / beta, which is at most
/// (2 ln Z(beta / 2) - ln Z(beta)) / beta. At m times that beta, x is at most x^m once x is below 1, and
/// never more than x. Beta is raised until this bracket fits the tolerance; its middle is returned.
Result project_ground_state(const Study& study, const PartitionFunction& partition_function);

}  // namespace pathsum
