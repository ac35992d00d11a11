#include <algorithm>

#include "grid/answers.hpp"
#include "grid/grid.hpp"
#include "grid/spectrum.hpp"

namespace pathsum::grid {
namespace {

/// Bounds the levels that are found only to be mixed.
constexpr Index most_like_wells = 16;

/// Levels whose real parts tie, as a conjugate pair's do, must keep one order from grid to grid.
std::vector<Index> level_order(const ComplexVector& energies, Index count, double rounding) {
  std::vector<Index> order = first_indices(std::min(count + 1, energies.size()));
  for (std::size_t i = 0; i + 1 < order.size(); ++i) {
    const Complex step = energies[order[i + 1]] - energies[order[i]];
    if (step.imag() > 1e3 * rounding && step.real() < 1e-6 * step.imag()) std::swap(order[i], order[i + 1]);
  }
  order.resize(count);
  return order;
}

/// `latest` is the spectrum on the last mesh, and is replaced.
std::optional<GridAnswer> level_values(const Study& study, Index count, const Resolution& resolution,
                                       std::optional<Spectrum>& latest) {
  const Mesh mesh = resolution.mesh();
  const double scale = study.landscape.wells[0].zero_point_energy();
  const double accuracy =
      std::clamp(study.options.tolerance ? 0.01 * study.tolerance : 0.0, 1e-12 * scale, 1e-9 * scale);
  const std::vector<Well> wells = study.landscape.relevant_wells(1.0 / scale);
  // Each of several like wells holds a part of the ground state.
  const Index alike = std::ranges::count_if(
      wells, [&](const Well& well) { return well.level() < wells[0].level() + 0.1 * scale; });
  latest = Spectrum::solve(study, mesh,
                           {.cut = resolution.cut,
                            .levels = std::max(count, std::min(alike, most_like_wells)),
                            .wells = std::ssize(wells),
                            .accuracy = accuracy,
                            .earlier = latest ? &*latest : nullptr});
  if (!latest) return std::nullopt;
  const Spectrum& spectrum = *latest;
  GridAnswer answer = blank_answer(mesh, count + 1 + std::ssize(study.observables), 1, spectrum.operations());
  const Profiles levels = spectrum.profiles(study);
  const std::vector<Index> order = level_order(spectrum.energies(), count, spectrum.rounding());
  const ComplexVector energies = spectrum.energies()(order);
  answer.values.head(count) = energies.array() + spectrum.offset();
  answer.doubts.head(count) = levels.strain.colwise().sum()(order);
  answer.rounding.head(count) = spectrum.rounding() * levels.norm(order);
  answer.values[count] = energies[1] - energies[0];
  answer.doubts[count] = answer.doubts.head(2).maxCoeff();
  answer.rounding[count] = answer.rounding.head(2).maxCoeff();

  // The excited levels steer too, unless they lie in a continuum.
  const double threshold = study.landscape.drains.empty() ? HUGE_VAL : study.landscape.drains[0].threshold;
  for (Index n = 0; n < count; ++n) {
    if (n == 0 || answer.values[n].real() < threshold || threshold == -HUGE_VAL)
      answer.strain = answer.strain.cwiseMax(levels.strain.col(order[n]));
  }

  // Levels closer than the grid can tell apart mix at random; only their sum has a meaning.
  const double unresolved =
      std::max(100.0 * spectrum.rounding(), 1e-3 * std::min(study.tolerance, 1e-6 * std::abs(energies[0])));
  const Eigen::ArrayXd distances = (spectrum.energies().array() - energies[0]).abs();
  const Eigen::ArrayXd is_ground = (distances <= unresolved).cast<double>();
  const double gap = (distances > unresolved).select(distances.min(scale), scale).minCoeff();
  answer.spoiling_error = is_ground.sum() > 1.0 ? unresolved : 1e-3 * gap;
  mix_positions(levels,
                {(is_ground / is_ground.sum()).cast<Complex>(), answer.doubts[0] / gap,
                 1e-14 + 0.1 * std::sqrt(spectrum.iteration_error() / scale)},
                0, count + 1, answer);
  // The excited levels get less weight, or one of them could cancel the lowest in a whole well.
  Vector weights = Vector::Constant(count, 0.1);
  weights[0] = 1.0;
  if (may_hide_features(study.system)) answer.presence = spectrum.presence(weights);
  // A start this poor may lack a level, and the next iteration would not find it.
  if (answer.strain.sum() > 1e-2 * scale) latest.reset();
  return answer;
}

}  // namespace

std::optional<Result> ground(const Study& study) {
  const int wanted = study.options.levels;
  const Index count = std::max(wanted, 2);
  const bool has_continuum = !study.landscape.drains.empty();
  std::optional<Spectrum> latest;
  Refinement refinement{
      .solve = [&](const Resolution& resolution) { return level_values(study, count, resolution, latest); },
      .leading = first_indices(has_continuum ? 1 : count),
      .of_levels = first_indices(count + 1),
      .scale = study.landscape.wells[0].zero_point_energy()};
  add_smooth_observables(study, count + 1, refinement);
  const auto refined =
      refine(study, resolution_for_states(study, HUGE_VAL, static_cast<int>(count)), refinement);
  if (!refined) return std::nullopt;
  const Reader reader(study, *refined);
  Result result = reader.blank();
  result.energy = reader.number(0);
  result.gap = reader.number(count);
  for (Index level = 0; level < wanted; ++level) result.levels.push_back(reader.number(level));
  reader.add_position_results(0, count + 1, result);
  return result;
}

}  // namespace pathsum::grid
