#pragma once

#include <vector>

#include "harmonic/reference.hpp"
#include "potential/study.hpp"

namespace pathsum {

/// What physics says about one group of wells or routes before anything is learned.
struct Guide {
  Reference reference;
  /// The wells that closed paths must cover.
  std::vector<Well> wells;
  /// Or else a fair sample of their points, one per column.
  Matrix sample;
  /// For open paths, the least-action route at evenly spaced times. Empty to follow the reference's own.
  Matrix route;
  /// Whether it spans several wells, so that the harmonic bridge alone would miss some.
  bool is_broad = false;

  // Along the reference's local axes; they bring the networks' inputs to order one.
  Vector focus;      ///< The typical position, from the reference's centre.
  Vector spread;     ///< How far paths range from it.
  Vector quickness;  ///< The frequency within a well.
};

/// Groups of wells or routes with no traffic between them are sampled apart and summed. A path belongs
/// to the group whose landmark is nearest, which keeps the sum exact however the groups were drawn.
struct Strata {
  /// For each stratum, the guides worth trying, the most promising first.
  std::vector<std::vector<Guide>> guides;
  /// One per column: a well, or a route at a quarter, half and three quarters of its time.
  Matrix landmarks;
  std::vector<std::size_t> owners;
  /// For each stratum, a guess of its share of the integral, on the high side.
  std::vector<double> rough_shares;
};

/// Single-linkage groups; `linked(i, j)` is asked only for pairs not yet known to be connected.
std::vector<std::vector<Index>> connected_groups(Index count,
                                                 const std::function<bool(Index, Index)>& linked);

/// Sets the focus, spread and quickness from where the paths will be and how they fluctuate in a well.
void set_scales(Guide& guide, const System& system, const Matrix& anchors, double beta);

Guide guide_over_wells(const System& system, const std::vector<Well>& wells, double beta);

/// From a fair sample of the paths' points, whatever their shape. The reference has their mean and
/// covariance.
Guide guide_over_points(const System& system, const Matrix& points, const Boundary& boundary);

/// `tolerance` is that of ln Z.
Strata closed_strata(const System& system, const Landscape& landscape, double beta, double tolerance);

}  // namespace pathsum
