#include "measure/frame.hpp"

#include <algorithm>

#include "harmonic/oscillator.hpp"

namespace pathsum {
namespace {

/// In standard deviations of a guide's paths.
constexpr double guide_reach = 6.0;
/// A thousand positions reach about 3.3 deviations, and the window has to reach 5.
constexpr double typical_reach = 1.5;
/// After no hit at all, a Poisson mean is below this many with odds of six to one.
constexpr double unseen_hits = 2.0;

void widen_for(const Guide& guide, double beta, Frame& frame) {
  const Reference& reference = guide.reference;
  const Index d = reference.centre.size();
  const auto variance = [&](double w) { return oscillator::thermal_variance(w, beta); };
  const Matrix local = reference.to_local(Matrix::Identity(d, d)).transpose();
  const Vector reach =
      guide_reach * (guide.is_broad ? local.cwiseAbs2() * guide.quickness.unaryExpr(variance)
                                    : reference.modes.cwiseAbs2() * reference.frequencies.unaryExpr(variance))
                        .cwiseSqrt();
  for (const Well& well : guide.wells) {
    const Vector& centre = guide.is_broad ? well.at : reference.centre;
    frame.low = frame.low.cwiseMin(centre - reach);
    frame.high = frame.high.cwiseMax(centre + reach);
  }
}

}  // namespace

Frame frame_for(const System& system, const std::vector<const Guide*>& guides, double beta, Matrix typical) {
  Frame frame{.energy_origin = guides[0]->reference.energy,
              .turns = std::max(1.0, beta * guides[0]->quickness.mean()),
              .typical = std::move(typical)};
  if (frame.typical.size() == 0) return frame;
  frame.low = Vector::Constant(system.dimensions(), HUGE_VAL);
  frame.high = -frame.low;
  frame.wells = frame.typical;
  Vector nearest = Vector::Constant(frame.typical.cols(), HUGE_VAL);
  for (const Guide* guide : guides) {
    widen_for(*guide, beta, frame);
    for (const Well& well : guide->wells) {
      const Vector distances = (frame.typical.colwise() - well.at).colwise().squaredNorm();
      for (Index p = 0; p < distances.size(); ++p) {
        if (distances[p] < nearest[p]) frame.wells.col(p) = well.at;
      }
      nearest = nearest.cwiseMin(distances);
    }
  }
  const Matrix reached = frame.wells + typical_reach * (frame.typical - frame.wells);
  frame.low = frame.low.cwiseMin(reached.rowwise().minCoeff()).cwiseMax(system.low);
  frame.high = frame.high.cwiseMax(reached.rowwise().maxCoeff()).cwiseMin(system.high);
  return frame;
}

double unseen_part(const System& system, const Frame& frame, const Potential& function, Complex mean,
                   double rarest) {
  double largest = 0.0;
  for (const double stretch : {1.0, 1.25, 1.5, 2.0, 3.0, 5.0}) {
    const Matrix points = system.clamped(frame.wells + stretch * (frame.typical - frame.wells));
    const Eigen::ArrayXd distances = (system.evaluate(function, points).array() - mean).abs();
    const double chance = std::min(rarest, std::pow(static_cast<double>(points.cols()), -stretch));
    largest = std::max(largest, chance * distances.isFinite().select(distances, 0.0).maxCoeff());
  }
  return unseen_hits * largest;
}

}  // namespace pathsum
