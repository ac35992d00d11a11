#pragma once

#include <string>
#include <vector>

#include "pathsum/result.hpp"
#include "potential/study.hpp"

/// The last steps that every method's results share: derived fields, and the status.
namespace pathsum {

void mark_unreliable(Result& result, std::string warning);
Result out_of_reach(Method method);

/// The error that the tolerance applies to; infinite if there is no estimate.
double leading_error(const Result& result);

/// Drops estimates that are not finite, and holds the leading one to the tolerance.
void judge(const Study& study, Result& result);

/// Takes the last observable as the chance to touch the fence, which must be below `share`.
void judge_escape(double share, bool is_metastable, Result& result);

/// Drops the levels that lie in the continuum, and throws if the lowest does.
void keep_bound_levels(double threshold, Result& result);

/// Marks results for the same question that contradict each other.
void cross_check(std::vector<Result>& results);

void add_kernel_value(Result& result);
void add_temperature(double beta, Result& result);
void name_observables(const Options& options, Result& result);

}  // namespace pathsum
