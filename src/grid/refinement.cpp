#include "grid/refinement.hpp"

#include <algorithm>
#include <numbers>

namespace pathsum {
namespace {

/// While a step costs less than this, refinement may go past the tolerance.
constexpr double cheap_operations = 3e7;
constexpr int most_glimpses = 2;

/// The kinks, steps and poles of V, and walls, make the error fall only as a power of the spacing.
bool converges_slowly(const System& system) { return !system.traits().is_smooth || system.has_walls(); }

/// `strain` and `target` are shares of the wave function.
void enlarge(const System& system, const Vector& strain, double target, Resolution& resolution) {
  // The share by which a strain's exponent has to grow.
  const auto shortfall = [&](Index row) {
    const double size = std::min(strain[row] + 1e-300, 1e3);
    return std::max(std::log(size / target), 0.0) / std::max(-std::log(size), 3.0);
  };
  const double boldest = system.dimensions() == 1 ? 1.7 : 1.45;
  for (Index a = 0; a < system.dimensions(); ++a) {
    const double spill = strain[limit_row(a, top_momentum)];
    const auto widening = [&](Limit end) {
      // An end that cuts into a state makes fast waves, and poorly resolved waves spill out to the ends.
      if (strain[limit_row(a, end)] < (spill > target ? 1e-7 : 1e-4) * target) return 0.0;
      if (strain[limit_row(a, end)] < spill) return 0.03;
      return std::clamp(0.2 * shortfall(limit_row(a, end)), 0.03, 0.4);
    };
    const double width = resolution.high[a] - resolution.low[a];
    resolution.low[a] = std::max(resolution.low[a] - width * widening(low_end), system.low[a]);
    resolution.high[a] = std::min(resolution.high[a] + width * widening(high_end), system.high[a]);
    const double least = converges_slowly(system) ? 1.42 : 1.1;
    resolution.momentum[a] *= std::clamp(1.0 + 0.7 * shortfall(limit_row(a, top_momentum)), least, boldest);
  }
  resolution.cut *= std::clamp(1.0 + shortfall(strain.size() - 1), 1.1, 1.7);
}

Vector differences(const GridAnswer& fine, const GridAnswer& coarse, const Refinement& refinement) {
  ComplexVector change = fine.values - coarse.values;
  for (const Index i : refinement.leading) {
    if (refinement.are_logarithms) change[i].imag(std::remainder(change[i].imag(), 2.0 * std::numbers::pi));
  }
  const Eigen::ArrayXd size = change.cwiseAbs();
  return size.isFinite().select(size, 1e3);
}

double goal_for(const Study& study, const GridAnswer& answer, const Refinement& refinement) {
  if (answer.operations > cheap_operations || !refinement.seeks_digits) return study.tolerance;
  // A loose tolerance is passed by a margin, for the sake of the values that do not lead.
  const double wanted =
      std::min(std::max(1e-7 * refinement.scale, 0.03 * study.tolerance), answer.spoiling_error);
  return std::min(std::max(study.options.tolerance ? wanted : 0.0, full_accuracy * refinement.scale),
                  study.tolerance);
}

/// The change measures the coarser answer's error. Where the doubts foresee all of it, the finer answer's is
/// smaller by their ratio, with a margin.
Eigen::ArrayXd extrapolated(Eigen::ArrayXd change, const GridAnswer& fine, const GridAnswer& coarse,
                            const Refinement& refinement) {
  const Eigen::ArrayXd ratios = (fine.doubts.array() + 1e-300) / (coarse.doubts.array() + 1e-300);
  for (const Index i : refinement.of_levels) change[i] *= std::clamp(10.0 * ratios[i], 1e-4, 1.0);
  // The error of a state goes as the root of its level's.
  for (const Index i : refinement.of_states) change[i] *= std::clamp(10.0 * std::sqrt(ratios[i]), 1e-2, 1.0);
  return change;
}

/// What the last two changes say of the error, for the values that the doubts can't vouch for.
Eigen::ArrayXd still_to_come(const System& system, const Eigen::ArrayXd& change,
                             const Eigen::ArrayXd& earlier, const Refinement& refinement) {
  // If the changes shrink slowly, those to come add up to more than the last.
  const Eigen::ArrayXd ratio = (change / (earlier + 1e-300)).min(0.8);
  // Two answers can agree by accident, so a share of the change before them stays in the error.
  const double carry_over = converges_slowly(system) ? 0.3 : 0.03;
  Eigen::ArrayXd errors = (change * ratio / (1.0 - ratio)).max(carry_over * earlier);
  if (!converges_slowly(system)) errors(refinement.of_levels) = 0.0;
  return errors;
}

/// If V holds more between the points than the errors allow for, widens them and raises the momentum.
bool finds_hidden_feature(const System& system, const Refinement& refinement, Refined& refined,
                          Resolution& next) {
  // Until the midpoints see it, nothing says how much finer the mesh must be.
  constexpr double leap = 1.8;
  const GridAnswer& answer = refined.answer;
  if (answer.presence.amplitude.size() == 0) return false;
  const Vector hidden = hidden_strain(system, answer.mesh, answer.presence);
  const double allowed = refined.errors(refinement.leading).maxCoeff();
  if (!(hidden.maxCoeff() > 2.0 * allowed)) return false;
  refined.errors *= hidden.maxCoeff() / allowed;
  for (Index a = 0; a < hidden.size(); ++a) {
    if (hidden[a] > 0.1 * hidden.maxCoeff())
      next.momentum[a] = std::max(next.momentum[a], leap * answer.mesh.axes[a].top_momentum());
  }
  return true;
}

}  // namespace

std::optional<Refined> refine(const Study& study, Resolution resolution, const Refinement& refinement) {
  const std::vector<Index>& leading = refinement.leading;
  const bool is_slow = converges_slowly(study.system);
  std::optional<Refined> refined;
  std::optional<GridAnswer> first;
  Eigen::ArrayXd earlier_change;
  int stalls = 0;
  bool is_checked = false;
  bool has_hidden = false;
  int glimpses = 0;
  for (int level = 0; level < 40; ++level) {
    study.executor.report("refining the grid", 1.0 - std::pow(0.6, level));
    std::optional<GridAnswer> answer = refinement.solve(resolution);
    if (!answer) break;
    const double goal = goal_for(study, *answer, refinement);
    enlarge(study.system, answer->strain / refinement.scale, 0.03 * goal / refinement.scale, resolution);
    if (level == 0) {
      first = std::move(answer);
      continue;
    }
    GridAnswer& coarser = refined ? refined->answer : *first;
    const Eigen::ArrayXd change = differences(*answer, coarser, refinement);
    const Eigen::ArrayXd doubts = answer->doubts;
    const Eigen::ArrayXd floor = answer->rounding;
    const Eigen::ArrayXd errors =
        doubts.max(is_slow ? change : extrapolated(change, *answer, coarser, refinement))
            .max(refined ? still_to_come(study.system, change, earlier_change, refinement) : 0.0 * change);
    // Far from convergence, neither the doubts nor the change say much.
    const bool is_settled = answer->strain.sum() < 1e-2 * refinement.scale && (refined || !is_slow);
    const bool is_done = is_settled && (errors <= (8.0 * floor).max(goal - floor))(leading).all();

    // Past some size, rounding grows faster than the grid's own error falls.
    const double worst = (errors + floor)(leading).maxCoeff();
    const double best = refined ? refined->errors(leading).maxCoeff() : HUGE_VAL;
    if (!has_hidden && worst > best && best < 1e-3 * study.tolerance && worst < study.tolerance) {
      is_checked = true;
      has_hidden = finds_hidden_feature(study.system, refinement, *refined, resolution);
      if (!has_hidden) break;
    }
    const bool is_resolved = answer->strain.sum() < 1e-12 * refinement.scale;
    stalls = is_resolved && worst > 0.5 * best ? stalls + 1 : 0;
    const bool is_futile = stalls > 2 || (is_settled && floor(leading).minCoeff() > 3.0 * study.tolerance);

    refined = Refined{std::move(*answer), std::move(coarser), errors + floor};
    earlier_change = change;
    const bool is_last = is_done || is_futile || study.executor.should_stop();
    is_checked = is_last || has_hidden;
    if (is_checked) has_hidden = finds_hidden_feature(study.system, refinement, *refined, resolution);
    // A glimpse of a feature's tail grows within a leap or two. Noise in a table does not.
    const bool pursues =
        has_hidden && (++glimpses <= most_glimpses || refined->errors(leading).maxCoeff() > goal);
    if (study.executor.should_stop() || (is_last && !pursues)) break;
  }
  if (refined && !is_checked) finds_hidden_feature(study.system, refinement, *refined, resolution);
  return refined;
}

}  // namespace pathsum
