#pragma once

#include "generator/conditioned.hpp"

namespace pathsum::expansion {

struct PointEstimate {
  Complex logarithm;  ///< Of K in x.
  double statistical = 0.0;
  double systematic = 0.0;
  std::int64_t paths = 0;
  Index slices = 0;
};

/// K from the generator's paths, on the calling thread. Unlike the generator's own estimates it limits its
/// work by the error asked for: a fit needs thousands of rough points, some in corners where K is
/// negligible and no number of paths would pin it down. An error of 1 takes the fewest paths possible.
PointEstimate estimate_point(const Study& study, const ConditionedGenerator& generator, const Ends& ends,
                             double error, const RandomKey& key);

}  // namespace pathsum::expansion
