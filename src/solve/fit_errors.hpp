#pragma once

#include <vector>

#include "potential/study.hpp"
#include "solve/potential_errors.hpp"

namespace pathsum {

/// To first order, an error of V moves a free energy by its mean over the paths. A fitted surface's test rows
/// say how large that mean may be.
class FitErrors final : public PotentialErrors {
 public:
  /// The ground state's boundary is a trace of infinite length.
  FitErrors(const Regressor& surface, const Study& study, const std::vector<Boundary>& questions);

  [[nodiscard]] double leading_error(std::size_t question) const override;
  void add_to(std::size_t question, Result& result) const override;
  [[nodiscard]] std::string cause(std::size_t question) const override;

 private:
  struct Effect {
    double beta = 0.0;
    double on_energy = 0.0;
    double on_state = 0.0;         ///< As a share of the density.
    std::vector<double> scatters;  ///< Of the observables.
  };

  std::vector<Effect> effects_;
};

/// Roughly where paths go, one point per column, by harmonic wells or the least-action route.
Matrix rough_points(const Study& study, const Boundary& boundary);

}  // namespace pathsum
