#include "generator/guide.hpp"

#include <algorithm>
#include <numeric>

#include "harmonic/oscillator.hpp"
#include "landscape/rays.hpp"
#include "linalg/lapack.hpp"

namespace pathsum {
namespace {

constexpr std::size_t max_strata = 64;
constexpr std::size_t many_wells = 32;
/// Three times the noise of a few hundred independent points.
constexpr double least_correlation = 0.15;

/// -ln of the share of closed paths that cross between two wells, by heat or by tunnelling.
double crossing_exponent(const System& system, const Well& a, const Well& b, double beta) {
  constexpr Index samples = 65;
  const Vector line = b.at - a.at;
  const Eigen::ArrayXd values =
      system.values((line * Vector::LinSpaced(samples, 0.0, 1.0).transpose()).colwise() + a.at);
  const double frequency = a.mean_frequency();
  const Eigen::ArrayXd height = (values - std::max(a.energy, b.energy) - 0.5 * frequency).max(0.0);
  const double action = (2.0 * height).sqrt().mean() * line.norm();
  // A curved way round is lower than the straight one.
  const double discount = line.size() == 1 ? 1.0 : 0.5;
  return discount * std::min(beta * height.maxCoeff(), 2.0 * action - 2.0 * std::log1p(beta * frequency));
}

/// The fit may have shrunk into a well at the centre. One that has not is left alone, since widening
/// single modes would couple coordinates that V does not.
void widen_over_wells(Reference& reference, const Matrix& offsets, double beta) {
  const auto needed_along = [](const Matrix& positions) -> Vector {
    return positions.cwiseAbs2().rowwise().mean() / 3.0;
  };
  const Vector variances =
      reference.frequencies.unaryExpr([&](double w) { return oscillator::thermal_variance(w, beta); });
  const Vector covered = reference.to_local(reference.modes).cwiseAbs2() * variances;
  if ((needed_along(reference.to_local(offsets)).array() <= covered.array()).all()) return;
  const Vector needed = needed_along(reference.modes.transpose() * offsets);
  for (Index m = 0; m < needed.size(); ++m) {
    if (needed[m] > variances[m])
      reference.frequencies[m] = oscillator::frequency_for_variance(needed[m], beta);
  }
}

}  // namespace

std::vector<std::vector<Index>> connected_groups(Index count,
                                                 const std::function<bool(Index, Index)>& linked) {
  std::vector<Index> unplaced(count);
  std::iota(unplaced.begin(), unplaced.end(), 0);
  std::vector<std::vector<Index>> groups;
  while (!unplaced.empty()) {
    std::vector<Index> group{unplaced.front()};
    unplaced.erase(unplaced.begin());
    for (std::size_t member = 0; member < group.size(); ++member) {
      const auto joined =
          std::ranges::stable_partition(unplaced, [&](Index other) { return !linked(group[member], other); });
      group.insert(group.end(), joined.begin(), joined.end());
      unplaced.erase(joined.begin(), joined.end());
    }
    groups.push_back(std::move(group));
  }
  return groups;
}

void set_scales(Guide& guide, const System& system, const Matrix& anchors, double beta) {
  const Reference& reference = guide.reference;
  const Matrix squared_modes = reference.to_local(reference.modes).cwiseAbs2();
  guide.quickness = (squared_modes * reference.frequencies.cwiseAbs2()).cwiseSqrt();
  if (guide.is_broad) {
    const Well& well = guide.wells.front();
    // Among many wells the lowest is a chance pick, and would make like coordinates look unlike.
    const std::size_t samples = guide.wells.size() > many_wells ? many_wells : 1;
    Matrix hessian = Matrix::Zero(anchors.rows(), anchors.rows());
    for (std::size_t w = 0; w < samples; ++w)
      hessian += system.hessian(guide.wells[w].at, guide.wells[w].widths);
    const Matrix local =
        reference.to_local(reference.to_local(hessian / static_cast<double>(samples)).transpose());
    const double from_widths = 0.5 / well.widths.cwiseAbs2().maxCoeff();
    guide.quickness = local.diagonal().cwiseMax(0.25 * square(from_widths)).cwiseSqrt();
  }
  const bool is_closed = !guide.wells.empty();
  const Vector within = guide.quickness.unaryExpr([&](double w) {
    return is_closed ? oscillator::thermal_variance(w, beta) : oscillator::pinned_variance(w, beta);
  });
  guide.quickness = guide.quickness.cwiseMax(1.0 / beta);
  const Matrix positions = reference.to_local(anchors.colwise() - reference.centre);
  guide.focus = is_closed ? Vector::Zero(positions.rows()) : positions.rowwise().mean().eval();
  guide.spread = within;
  if (guide.is_broad || !is_closed)
    guide.spread += (positions.colwise() - guide.focus).cwiseAbs2().rowwise().mean();
  guide.spread = guide.spread.cwiseSqrt();
}

Guide guide_over_wells(const System& system, const std::vector<Well>& wells, double beta) {
  Matrix positions(system.dimensions(), std::ssize(wells));
  Guide guide{.wells = wells, .is_broad = wells.size() > 1};
  for (Index w = 0; w < positions.cols(); ++w) {
    // A wall keeps the particle away from a minimum that lies against it.
    const Vector margin = (1.9 * wells[w].widths).cwiseMin(0.5 * (system.high - system.low));
    guide.wells[w].at = wells[w].at.cwiseMax(system.low + margin).cwiseMin(system.high - margin);
    positions.col(w) = guide.wells[w].at;
  }
  const Vector centre = 0.5 * (positions.rowwise().minCoeff() + positions.rowwise().maxCoeff());
  const Vector widths = natural_widths(system, wells[0].at, beta);
  const Matrix offsets = positions.colwise() - centre;
  const Vector covering = (widths.cwiseAbs2() + offsets.cwiseAbs2().rowwise().mean() / 3.0).cwiseSqrt();
  guide.reference = fit_reference(system, {centre, covering, beta, true, !guide.is_broad});
  widen_over_wells(guide.reference, offsets, beta);
  set_scales(guide, system, positions, beta);
  return guide;
}

Guide guide_over_points(const System& system, const Matrix& points, const Boundary& boundary) {
  const double beta = boundary.beta;
  const Vector centre = points.rowwise().mean();
  const Matrix offsets = points.colwise() - centre;
  Guide guide{.sample = points, .is_broad = true};
  Reference& reference = guide.reference;
  reference = {
      .centre = centre,
      .local_axes = find_local_axes(system, {centre, offsets.cwiseAbs2().rowwise().mean().cwiseSqrt()})};
  const Matrix local = reference.to_local(offsets);
  Matrix covariance = local * local.transpose() / static_cast<double>(points.cols());
  guide.spread = covariance.diagonal().cwiseSqrt();
  guide.focus = Vector::Zero(centre.size());
  // Chance correlations would couple coordinates that V does not.
  const Matrix sparse =
      (covariance.array().abs() > least_correlation * (guide.spread * guide.spread.transpose()).array())
          .select(covariance, 0.0);
  Eigensystem<double> modes =
      diagonalise(cholesky(sparse - 0.05 * Matrix(sparse.diagonal().asDiagonal())) ? sparse : covariance);
  reference.modes = reference.local_axes.size() > 0 ? reference.local_axes * modes.vectors : modes.vectors;
  reference.frequencies = modes.values.cwiseMax(1e-6 * beta).unaryExpr([&](double v) {
    return oscillator::frequency_for_variance(v, beta);
  });

  const System::Slopes seen = system.slopes(system.clamped(points));
  // The mean deviation stands in for the standard one, as a few points on a steep wall must not decide.
  const auto felt_along = [&](const Matrix& forces) -> Vector {
    const Vector deviations = (forces.colwise() - forces.rowwise().mean()).cwiseAbs().rowwise().mean();
    return deviations.unaryExpr([&](double f) {
      return oscillator::frequency_for_force_variance(0.5 * std::numbers::pi * square(f), beta);
    });
  };
  // Between near ends, it is the ends that hold the paths.
  if (!boundary.is_closed())
    reference.frequencies =
        reference.frequencies.cwiseMin(felt_along(reference.modes.transpose() * seen.gradient))
            .cwiseMax(0.01 / beta);
  const Vector harmonic =
      0.5 *
      (reference.frequencies.asDiagonal() * reference.modes.transpose() * offsets).colwise().squaredNorm();
  reference.energy = (seen.value - harmonic).mean();
  const Vector own =
      (reference.to_local(reference.modes).cwiseAbs2() * reference.frequencies.cwiseAbs2()).cwiseSqrt();
  guide.quickness = felt_along(reference.to_local(seen.gradient)).cwiseMax(own).cwiseMax(1.0 / beta);
  return guide;
}

Strata closed_strata(const System& system, const Landscape& landscape, double beta, double tolerance) {
  const std::vector<Well> wells = landscape.relevant_wells(beta);
  const double isolated = 5.0 - std::log(std::min(tolerance, 0.01));
  const bool are_countable = wells.size() <= max_strata;
  const auto groups = connected_groups(std::ssize(wells), [&](Index i, Index j) {
    return !are_countable || crossing_exponent(system, wells[i], wells[j], beta) < isolated;
  });
  Strata strata{.landmarks = Matrix(system.dimensions(), std::ssize(wells))};
  for (const std::vector<Index>& group : groups) {
    std::vector<Well> members;
    for (const Index w : group) {
      members.push_back(wells[w]);
      strata.landmarks.col(std::ssize(strata.owners)) = wells[w].at;
      strata.owners.push_back(strata.guides.size());
    }
    strata.guides.push_back({guide_over_wells(system, members, beta)});
    const double excess =
        std::min(members[0].level() - wells[0].level(), members[0].energy - wells[0].energy);
    strata.rough_shares.push_back(std::exp(-0.5 * beta * std::max(excess, 0.0)));
  }
  return strata;
}

}  // namespace pathsum
