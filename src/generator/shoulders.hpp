#pragma once

#include "generator/guide.hpp"

namespace pathsum {

/// A shoulder is a stretch beside a well where V levels off, such as the far side of a Morse bond. It has
/// no minimum for the survey to find, and the well's own guide never reaches it. Each one along a local
/// axis that matters at this tolerance of ln Z becomes a stratum.
void add_shoulders(const System& system, double beta, double tolerance, Strata& strata);

}  // namespace pathsum
