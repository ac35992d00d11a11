#include <algorithm>
#include <span>

#include "grid/answers.hpp"
#include "grid/grid.hpp"
#include "grid/level_sums.hpp"
#include "grid/propagation.hpp"

namespace pathsum::grid {
namespace {

/// Keeps the states and ripples of all levels under 400 MB.
constexpr Index max_level_numbers = 5'000'000;
/// Fewer points than this are propagated one by one, except in one dimension.
constexpr std::size_t long_list = 20;

std::optional<GridAnswer> kernels_from_levels(const Study& study, std::span<const Ends> points,
                                              const Resolution& resolution) {
  const Mesh mesh = resolution.mesh();
  // Even far out in a tail, where both ends are at the rounding, levels beyond this add nothing.
  const double span = 2.0 * negligible_exponent / std::ranges::min(points, {}, &Ends::beta).beta;
  // In several dimensions the levels may cost as much as propagating each point would.
  const double affordable =
      mesh.axes.size() == 1 ? HUGE_VAL : 1e5 * static_cast<double>(mesh.size() * std::ssize(points));
  const auto spectrum = Spectrum::solve(
      study, mesh, {.cut = resolution.cut, .levels = 1, .span = span, .most_operations = affordable});
  if (!spectrum || (mesh.axes.size() > 1 && mesh.size() * spectrum->energies().size() > max_level_numbers))
    return std::nullopt;
  const auto sum_operations =
      static_cast<double>(4 * std::ssize(points) * mesh.size() * spectrum->energies().size());
  GridAnswer answer = blank_answer(mesh, std::ssize(points), 0, spectrum->operations() + sum_operations);
  const LevelSums sums(study, mesh, *spectrum);
  const std::size_t tile = mesh.axes.size() == 1 ? 256 : 32;
  const auto add = [&](std::size_t number, std::size_t) {
    const std::size_t first = number * tile;
    return sums.add(points.subspan(first, std::min(tile, points.size() - first)), static_cast<Index>(first),
                    answer);
  };
  for (const Vector& strain : study.executor.map<Vector>((points.size() + tile - 1) / tile, add))
    answer.strain = answer.strain.cwiseMax(strain);
  if (!may_hide_features(study.system)) return answer;
  // On its way, a path has the levels that the shortest time leaves.
  const double shortest = std::ranges::min(points, {}, &Ends::beta).beta;
  const Eigen::ArrayXd weights =
      (-shortest * (spectrum->energies().real().array() - spectrum->energies()[0].real())).exp();
  answer.presence =
      spectrum->presence(std::ranges::max(points, {}, &Ends::beta).beta * weights / weights.sum());
  return answer;
}

std::optional<GridAnswer> kernel_by_propagation(const Study& study, const Ends& ends,
                                                const Resolution& resolution) {
  const Mesh mesh = resolution.mesh();
  const std::optional<Propagated> found = propagate(study, mesh, ends);
  if (!found) return std::nullopt;
  return GridAnswer{
      .mesh = mesh,
      .values = ComplexVector::Constant(1, found->log_kernel + study.system.log_density_factor()),
      .rounding = Vector::Constant(1, found->rounding),
      .doubts = Vector::Constant(1, found->strain.sum()),
      .strain = found->strain,
      .presence = may_hide_features(study.system) ? found->presence : Presence{},
      .operations = found->operations};
}

std::vector<std::optional<Result>> kernels_on_one_grid(const Study& study, const std::vector<Ends>& points,
                                                       bool by_levels) {
  const Refinement refinement{.solve =
                                  [&](const Resolution& resolution) {
                                    return by_levels ? kernels_from_levels(study, points, resolution)
                                                     : kernel_by_propagation(study, points[0], resolution);
                                  },
                              .leading = first_indices(std::ssize(points)),
                              .are_logarithms = true,
                              // Where V has no floor, a wider box magnifies every error.
                              .seeks_digits = !study.landscape.is_unbounded()};
  std::vector<std::optional<Result>> results(points.size());
  const std::optional<Refined> refined = refine(study, resolution_for_kernels(study, points), refinement);
  for (Index p = 0; refined && p < std::ssize(points); ++p) {
    const Reader reader(study, *refined);
    Result result = reader.blank();
    result.log_kernel = reader.logarithm(p);
    results[p] = std::move(result);
  }
  return results;
}

}  // namespace

std::vector<std::optional<Result>> kernel(const Study& study, const std::vector<Ends>& points) {
  const bool by_levels =
      !study.system.traits().is_complex &&
      (study.system.dimensions() == 1 || (study.system.dimensions() == 2 && points.size() >= long_list));
  std::vector<std::optional<Result>> results(points.size());
  if (by_levels) results = kernels_on_one_grid(study, points, true);
  for (std::size_t p = 0; p < points.size(); ++p) {
    if (meets(study, results[p], &Result::log_kernel) || (results[p] && study.executor.should_stop()))
      continue;
    // Far out in a tail the sum over levels cancels, and propagation keeps more digits.
    keep_better(kernels_on_one_grid(study, {points[p]}, false)[0], &Result::log_kernel, results[p]);
  }
  return results;
}

}  // namespace pathsum::grid
