#include "landscape/outskirts.hpp"

#include "harmonic/oscillator.hpp"
#include "linalg/lapack.hpp"

namespace pathsum {
namespace {

/// ln of the quantum partition function over the classical one, for the motion about a point.
double log_quantum_factor(const System& system, const Vector& point, const Vector& steps, double beta) {
  double logarithm = 0.0;
  for (const double curvature : diagonalise(system.hessian(point, steps)).values)
    logarithm -= oscillator::log_sinhc(0.5 * beta * std::sqrt(std::max(curvature, 0.0)));
  for (const double width : (system.high - system.low).eval())
    logarithm -= 0.5 * beta * square(std::numbers::pi / width);
  return logarithm;
}

}  // namespace

Outskirts outskirts_of(const System& system, const Landscape& landscape, const Vector& low,
                       const Vector& high, double beta, double log_negligible) {
  const Cloud& cloud = *landscape.cloud;
  const Eigen::ArrayXd classical = cloud.log_weights(beta);
  std::vector<Index> kept;
  std::vector<double> log_weights;
  for (Index p = 0; p < classical.size(); ++p) {
    const auto point = cloud.points.col(p);
    if (classical[p] < log_negligible ||
        (point.array() >= low.array() && point.array() <= high.array()).all())
      continue;
    // The potential may have been raised since the survey, to close a way out.
    const double rise = system.values(point)[0] - cloud.energies[p];
    const double log_weight =
        classical[p] - beta * rise + log_quantum_factor(system, point, landscape.wells[0].widths, beta);
    if (!(log_weight > log_negligible)) continue;
    kept.push_back(p);
    log_weights.push_back(log_weight);
  }
  return {cloud.points(Eigen::indexing::all, kept),
          Eigen::Map<Eigen::ArrayXd>(log_weights.data(), std::ssize(log_weights))};
}

}  // namespace pathsum
