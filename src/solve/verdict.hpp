#pragma once

#include <string>
#include <vector>

#include "pathsum/result.hpp"
#include "potential/study.hpp"

/// The last steps that every method's results share: derived fields, and the status.
namespace pathsum {

void mark_unreliable(Result& result, std::string warning);
Result beyond_the_grid();

/// The estimate that the tolerance applies to.
const std::optional<Estimate>& leading(const Result& result);

/// The error that the tolerance applies to; infinite if there is no estimate.
double leading_error(const Result& result);

void drop_non_finite(Result& result);

/// Drops estimates that are not finite, and holds the leading one to the tolerance.
void judge(const Study& study, Result& result);

/// Takes the last observable as the chance to touch the fence, which must be below `share`.
void judge_escape(double share, bool is_metastable, Result& result);

/// Drops the levels that lie in the continuum, and throws if the lowest does.
void keep_bound_levels(double threshold, Result& result);

/// Marks results for the same question that contradict each other.
void cross_check(std::vector<Result>& results);

/// Takes the last observable as the chance to be outside a fitted surface's data.
void judge_extrapolation(Result& result);

/// Appends that chance for a kernel, judged on the way between its ends.
void add_extrapolation_between(const Study& study, const Ends& ends, Result& result);

/// K from ln K, the free energy from ln Z, and the temperature from beta.
void derive_fields(const Problem& problem, Result& result);

}  // namespace pathsum
