#pragma once

#include <span>
#include <vector>

#include "grid/refinement.hpp"
#include "grid/spectrum.hpp"

namespace pathsum {

/// K at many points of a real potential, as sums over its levels.
class LevelSums {
 public:
  LevelSums(const Study& study, const Mesh& mesh, const Spectrum& spectrum);

  /// Fills in the answer from `first` on, and returns the largest strain.
  Vector add(std::span<const Ends> points, Index first, GridAnswer& answer) const;

 private:
  struct Sum {
    double beta = 0.0;
    Vector decay;  ///< Of each level, over half the time.
    double kernel = 0.0;
    double noise = 0.0;
  };

  void add_strain(const Sum& sum, const Eigen::Ref<const Vector>& half, const Vector& arrival,
                  Vector& strain) const;

  const System& system_;
  const Mesh& mesh_;
  const Spectrum& spectrum_;
  Eigen::ArrayXd excitations_;
  double peak_;  ///< The largest value that a state of unit norm can have.
  // These have one row for each level.
  Matrix in_waves_;
  Matrix strains_;
  std::vector<Matrix> ripples_;
  std::vector<Matrix> faces_;  ///< The states next to the low and the high end of each axis.
};

}  // namespace pathsum
