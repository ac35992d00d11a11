#pragma once

#include <vector>

#include "pathsum/report.hpp"
#include "report/plot.hpp"

namespace pathsum {

/// The plots that a report's results have the data for.
std::vector<Plot> figures_of(const Report& report);

}  // namespace pathsum
