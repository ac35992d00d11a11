#include "generator/routes.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "landscape/descent.hpp"
#include "landscape/rays.hpp"
#include "linalg/lapack.hpp"
#include "pathsum/problem.hpp"

namespace pathsum {
namespace {

constexpr std::size_t max_detours = 24;
constexpr double isolating_action = 14.0;
constexpr double negligible_action = 24.0;

Matrix resampled(const Matrix& route, Index slices) {
  Matrix out(route.rows(), slices + 1);
  for (Index k = 0; k <= slices; ++k) {
    const double at = static_cast<double>(k * (route.cols() - 1)) / static_cast<double>(slices);
    const Index before = std::min(static_cast<Index>(at), route.cols() - 2);
    const double share = at - static_cast<double>(before);
    out.col(k) = (1.0 - share) * route.col(before) + share * route.col(before + 1);
  }
  return out;
}

/// The sliced action in variables in which a harmonic action is a sphere, so descents converge quickly.
class RouteAction {
 public:
  RouteAction(const System& system, Matrix base, double beta, const Vector& frequencies)
      : system_(system),
        base_(std::move(base)),
        inner_(base_.cols() - 2),
        step_(beta / static_cast<double>(inner_ + 1)),
        pivots_(base_.rows(), inner_) {
    const Eigen::ArrayXd diagonal = 2.0 / step_ + step_ * frequencies.array().square();
    pivots_.col(0) = diagonal.sqrt();
    for (Index k = 1; k < inner_; ++k)
      pivots_.col(k) = (diagonal - (step_ * pivots_.col(k - 1)).square().inverse()).sqrt();
  }

  [[nodiscard]] Vector variables(const Matrix& route) const {
    const Eigen::ArrayXXd offset = (route - base_).rightCols(inner_ + 1);
    return (pivots_ * offset.leftCols(inner_) - offset.rightCols(inner_) / (step_ * pivots_)).reshaped();
  }

  [[nodiscard]] Matrix route(const Vector& variables) const {
    const auto z = variables.reshaped(base_.rows(), inner_).array();
    Eigen::ArrayXXd offset = Eigen::ArrayXXd::Zero(base_.rows(), base_.cols());
    for (Index k = inner_; k > 0; --k) {
      offset.col(k) = (z.col(k - 1) + offset.col(k + 1) / (step_ * pivots_.col(k - 1))) / pivots_.col(k - 1);
    }
    return system_.clamped(base_ + offset.matrix());
  }

  [[nodiscard]] double action(const Matrix& route, const Vector& values) const {
    const Matrix moves = route.rightCols(inner_ + 1) - route.leftCols(inner_ + 1);
    return 0.5 * moves.squaredNorm() / step_ + step_ * values.segment(1, inner_).sum();
  }

  [[nodiscard]] System::Slopes operator()(const Matrix& batch) const {
    System::Slopes out{Vector(batch.cols()), Matrix(batch.rows(), batch.cols())};
    for (Index b = 0; b < batch.cols(); ++b) {
      const Matrix path = route(batch.col(b));
      const System::Slopes seen = system_.slopes(path);
      out.value[b] = action(path, seen.value);
      Eigen::ArrayXXd slope =
          (2.0 * path.middleCols(1, inner_) - path.leftCols(inner_) - path.rightCols(inner_)) / step_ +
          step_ * seen.gradient.middleCols(1, inner_);
      for (Index k = 0; k < inner_; ++k) {
        if (k > 0) slope.col(k) += slope.col(k - 1) / (step_ * pivots_.col(k - 1));
        slope.col(k) /= pivots_.col(k);
      }
      out.gradient.col(b) = slope.reshaped();
    }
    return out;
  }

  [[nodiscard]] Minima minimise(const std::vector<Matrix>& guesses) const {
    Matrix starts(base_.rows() * inner_, std::ssize(guesses));
    for (Index g = 0; g < starts.cols(); ++g) starts.col(g) = variables(guesses[g]);
    const Descent descent{.objective = std::cref(*this), .max_iterations = 250, .horizon = 1e9};
    return descend(descent, starts, Vector::Constant(starts.cols(), 0.5));
  }

 private:
  const System& system_;
  Matrix base_;
  Index inner_;
  double step_;
  Eigen::ArrayXXd pivots_;  ///< Of the tridiagonal Cholesky factor, for each coordinate.
};

/// The straight line first.
std::vector<Matrix> first_guesses(const Ends& ends, const std::vector<Well>& wells, const Vector& widths,
                                  Index slices) {
  Matrix both(ends.from.size(), 2);
  both << ends.from, ends.to;
  const Matrix line = resampled(both, slices);
  const Eigen::ArrayXd time = Eigen::ArrayXd::LinSpaced(slices + 1, 0.0, 1.0);
  const Eigen::RowVectorXd arch = 4.0 * time * (1.0 - time);
  const Matrix bends = normal_matrix({.stream = 5}, line.rows(), 4);
  // A slight bend keeps a descent from resting on a symmetric saddle.
  std::vector<Matrix> guesses{line + 0.05 * widths.cwiseProduct(bends.col(0)) * arch};
  for (const Well& well : wells) {
    const double rate =
        std::max(8.0, ends.beta * well.zero_point_energy() / static_cast<double>(line.rows()));
    const Eigen::RowVectorXd stay = (1.0 - (-rate * time).exp()) * (1.0 - (-rate * (1.0 - time)).exp());
    guesses.emplace_back(line - (line.colwise() - well.at) * stay.asDiagonal());
  }
  const Vector reach =
      widths.array() + 0.5 * (ends.to - ends.from).norm() / std::sqrt(static_cast<double>(line.rows()));
  for (Index b = 0; b < (line.rows() == 1 || line.rows() > 16 ? 1 : bends.cols()); ++b) {
    for (const double side : {-1.0, 1.0})
      guesses.emplace_back(line + side * reach.cwiseProduct(bends.col(b)) * arch);
  }
  return guesses;
}

/// Whether the route runs over a barrier long enough to slide along it at little cost.
bool crosses_barrier(const System& system, const Matrix& route, const Vector& widths) {
  const Matrix points = resampled(route, system.dimensions() > 32 ? 8 : route.cols() / 2);
  for (const auto& point : points.colwise()) {
    const double curvature = diagonalise(system.hessian(point, widths)).values[0];
    if (curvature < -0.01 / square(square(widths.maxCoeff()))) return true;
  }
  return false;
}

/// Whether two routes follow one curve at different paces, as when a barrier is crossed early or late.
bool share_a_curve(const Matrix& a, const Matrix& b, const Vector& widths) {
  const auto stays_near = [&](const Matrix& route, const Matrix& other) {
    const Matrix curve = widths.cwiseInverse().asDiagonal() * resampled(other, 4 * other.cols());
    return std::ranges::all_of(route.colwise(), [&](const auto& point) {
      return (curve.colwise() - point.cwiseQuotient(widths)).cwiseAbs().colwise().maxCoeff().minCoeff() < 2.0;
    });
  };
  return stays_near(a, b) && stays_near(b, a);
}

Guide guide_along(const System& system, const Matrix& route, const Vector& widths, double beta) {
  Guide guide{.reference = fit_reference(system, {route, widths, beta, false}), .route = route};
  set_scales(guide, system, route, beta);
  return guide;
}

}  // namespace

Matrix relaxed_route(const System& system, const Matrix& guess, double beta, Index slices,
                     const Vector& frequencies) {
  const Matrix start = resampled(guess, slices);
  const RouteAction action(system, start, beta, frequencies);
  const Minima found = action.minimise({start});
  return std::isfinite(found.values[0]) ? action.route(found.points.col(0)) : start;
}

Strata open_strata(const System& system, const Landscape& landscape, const Ends& ends) {
  std::vector<Well> wells = landscape.wells;
  const auto trip = [&](const Well& well) {
    return ends.beta * well.level() +
           2.0 * ((well.at - ends.from).squaredNorm() + (well.at - ends.to).squaredNorm()) / ends.beta;
  };
  std::ranges::stable_sort(wells, {}, trip);
  wells.resize(std::min(wells.size(), max_detours));
  // A descent that stalled high on a steep wall has left a well that no path would visit.
  const double highest =
      wells.empty()
          ? 0.0
          : system.values((Matrix(system.dimensions(), 2) << ends.from, ends.to).finished()).maxCoeff();
  const double limit =
      wells.empty() ? 0.0 : std::max(trip(wells[0]), ends.beta * (highest + wells[0].zero_point_energy()));
  std::erase_if(wells,
                [&](const Well& well) { return ends.beta * well.energy > limit + 10.0 * negligible_action; });
  const Vector widths = (wells.empty() ? natural_widths(system, ends.from, HUGE_VAL) : wells[0].widths)
                            .cwiseMin(0.5 * std::sqrt(ends.beta));
  const Vector frequencies = 0.5 * widths.cwiseAbs2().cwiseInverse();
  const auto slices = static_cast<Index>(std::clamp(2.0 * ends.beta * frequencies.maxCoeff(), 32.0, 2048.0));

  const std::vector<Matrix> guesses = first_guesses(ends, wells, widths, slices);
  const RouteAction action(system, guesses[0], ends.beta, frequencies);
  const Minima found = action.minimise(guesses);
  if (found.values[0] == -HUGE_VAL) {
    throw InputError(
        "The kernel does not exist at this time: the potential is unbounded below and paths run away.");
  }
  std::vector<Index> order(guesses.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](Index g) { return !std::isfinite(found.values[g]); });
  if (order.empty()) throw InputError("The potential is undefined or infinite between the end points.");
  std::ranges::stable_sort(order, {}, [&](Index g) { return found.values[g]; });

  double margin = negligible_action;
  for (const Well& well : wells)
    margin = std::max(margin, negligible_action + ends.beta * std::abs(well.zero_point_energy() -
                                                                       wells[0].zero_point_energy()));
  std::vector<Matrix> routes;
  std::vector<double> actions;
  for (const Index g : order) {
    Matrix route = action.route(found.points.col(g));
    const auto is_same = [&](const Matrix& other) {
      return (widths.cwiseInverse().asDiagonal() * (route - other)).cwiseAbs().maxCoeff() < 0.5;
    };
    if (found.values[g] > found.values[order[0]] + margin || std::ranges::any_of(routes, is_same)) continue;
    routes.push_back(std::move(route));
    actions.push_back(found.values[g]);
  }

  const auto groups = connected_groups(std::ssize(routes), [&](Index i, Index j) {
    const auto is_low = [&](double share) {
      const Matrix between = (1.0 - share) * routes[i] + share * routes[j];
      return action.action(between, system.values(between)) <
             std::max(actions[i], actions[j]) + isolating_action;
    };
    return std::ranges::all_of(std::array{0.15, 0.3, 0.5, 0.7, 0.85}, is_low) ||
           share_a_curve(routes[i], routes[j], widths);
  });
  Strata strata{.landmarks = Matrix(3 * system.dimensions(), std::ssize(routes))};
  for (const std::vector<Index>& group : groups) {
    Matrix middle = Matrix::Zero(system.dimensions(), slices + 1);
    for (const Index r : group) {
      strata.landmarks.col(std::ssize(strata.owners)) = resampled(routes[r], 4).middleCols(1, 3).reshaped();
      strata.owners.push_back(strata.guides.size());
      middle += routes[r] / static_cast<double>(group.size());
    }
    std::vector<Guide> guides;
    if (wells.size() > 1 && (group.size() > 1 || crosses_barrier(system, routes[group[0]], widths))) {
      guides.push_back(guide_over_wells(
          system,
          landscape.relevant_wells(ends.beta).size() > 1 ? landscape.relevant_wells(ends.beta) : wells,
          ends.beta));
    }
    guides.push_back(guide_along(system, middle, widths, ends.beta));
    guides.back().is_broad = group.size() > 1;
    strata.guides.push_back(std::move(guides));
    strata.rough_shares.push_back(std::exp(0.5 * (actions[0] - actions[group[0]])));
  }
  return strata;
}

}  // namespace pathsum
