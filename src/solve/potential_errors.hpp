#pragma once

#include "pathsum/result.hpp"

namespace pathsum {

/// The most of a tolerance that the potential's own error may take.
inline constexpr double largest_potential_share = 0.9;

/// What a potential that is known only from data leaves open, question by question. No method can mend it.
class PotentialErrors {
 public:
  virtual ~PotentialErrors() = default;

  /// That of the estimate which the tolerance applies to.
  [[nodiscard]] virtual double leading_error(std::size_t question) const = 0;
  /// Widens every field's error.
  virtual void add_to(std::size_t question, Result& result) const = 0;
  /// A sentence for when it is too large.
  [[nodiscard]] virtual std::string cause(std::size_t question) const = 0;
};

inline void widen(Estimate& estimate, double by) {
  estimate.systematic = std::hypot(estimate.systematic, by);
}

inline void widen_densities(Result& result, double share) {
  for (Density& density : result.density) {
    for (std::size_t p = 0; p < density.error.size(); ++p)
      density.error[p] = std::hypot(density.error[p], share * density.value[p]);
  }
}

}  // namespace pathsum
