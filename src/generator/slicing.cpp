#include "generator/slicing.hpp"

#include <algorithm>

namespace pathsum {

SlicingError slicing_error(const SlicingEvidence& evidence) {
  constexpr double fourth_order = 16.0;
  const double last = std::abs(evidence.last_change);
  const double noise = evidence.last_noise + 1e-300;
  // Where the changes are lost in noise, the ratio between them falls back on a cautious prior.
  const double prior = evidence.is_smooth ? 8.0 : 2.5;
  const bool knows_earlier = evidence.earlier_noise < 0.2;
  const double earlier = knows_earlier ? std::abs(evidence.earlier_change) : prior * last;
  const double ratio =
      std::clamp((earlier + prior * noise) / (last + noise), 1.5, evidence.is_smooth ? 14.0 : 4.0);

  // The ratio rises towards its limit as slices are added, so the true one lies between the two.
  const double likely = 2.0 / (ratio + fourth_order - 2.0);
  const double error_per_change = std::max(1.0 / (ratio - 1.0) - likely, 0.3 * likely);
  // A last change far below the earlier one has passed through zero by accident.
  const double trusted_earlier = knows_earlier ? std::max(earlier - 2.0 * evidence.earlier_noise, 0.0) : 0.0;
  const double accident = trusted_earlier > 30.0 * (last + 2.0 * noise)
                              ? std::min(trusted_earlier / 30.0, 10.0 * (last + noise)) * likely
                              : 0.0;
  return {.correction = likely * evidence.last_change,
          .error = std::hypot(std::max(error_per_change * last, accident), noise / (ratio - 1.0)),
          .certain_error = std::max(error_per_change * (last - 2.0 * noise), accident),
          .order = std::clamp(std::log2(ratio) + 0.3, 1.5, 4.0)};
}

}  // namespace pathsum
