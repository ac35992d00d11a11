#pragma once

#include <memory>

#include "pathsum/fit.hpp"
#include "potential/potential.hpp"

namespace pathsum {

/// A fitted network as a potential.
struct Surface {
  /// It confines outside the data, and opens no hole anywhere.
  std::shared_ptr<const Potential> potential;
  /// From 0 where there were data to 1 where there were none.
  std::shared_ptr<const Potential> outside_data;
};

/// Throws unless the network was fitted as a surface.
Surface make_surface(const Regressor& regressor);

}  // namespace pathsum
