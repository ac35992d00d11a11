#include <algorithm>

#include "grid/answers.hpp"
#include "grid/grid.hpp"
#include "grid/spectrum.hpp"
#include "landscape/outskirts.hpp"

namespace pathsum::grid {
namespace {

enum ThermalValue : std::uint8_t { log_z, energy, kinetic_energy, entropy, heat_capacity, first_observable };

/// The share of Z that lies beyond each limit altogether, and so strains no level.
Vector missing_share(const Mesh& mesh, const Spectrum& spectrum, double span, double beta, double sum) {
  const Index d = std::ssize(mesh.axes);
  Vector share = Vector::Zero(limit_row(d, low_end) + 1);
  for (Index a = 0; a < d; ++a)
    share[limit_row(a, top_momentum)] = 3.0 * std::exp(-0.5 * beta * square(mesh.axes[a].top_momentum()));
  share.tail(1)[0] = static_cast<double>(spectrum.energies().size() + 1) *
                     std::exp(-beta * std::min(spectrum.distance_to_cut(), span)) / sum;
  return share;
}

/// Adds the share of Z that lies beyond each end of the box.
void add_outskirts(const Study& study, const Resolution& box, double beta, double log_z, Vector& share) {
  const Outskirts outside = outskirts_of(study.system, study.landscape, box.low, box.high, beta,
                                         log_z + std::log(0.1 * full_accuracy));
  for (Index p = 0; p < outside.points.cols(); ++p) {
    const auto point = outside.points.col(p);
    Index a = 0;
    (box.low - point).cwiseMax(point - box.high).cwiseQuotient(box.high - box.low).maxCoeff(&a);
    share[limit_row(a, point[a] < box.low[a] ? low_end : high_end)] +=
        std::exp(std::min(outside.log_weights[p] - log_z, 0.0));
  }
}

std::optional<GridAnswer> thermal_values(const Study& study, const std::vector<double>& betas,
                                         const Resolution& resolution) {
  const Mesh mesh = resolution.mesh();
  const double span = std::min(negligible_exponent / std::ranges::min(betas), resolution.cut);
  const auto spectrum = Spectrum::solve(study, mesh, {.cut = resolution.cut, .levels = 1, .span = span});
  if (!spectrum) return std::nullopt;
  const Index each = first_observable + std::ssize(study.observables);
  GridAnswer answer = blank_answer(mesh, each * std::ssize(betas), std::ssize(betas), spectrum->operations());
  const Profiles levels = spectrum->profiles(study);
  // A complex level may be far more sensitive than the sum over all of them.
  const Matrix strain = levels.strain * levels.norm.cwiseInverse().asDiagonal();
  const Eigen::ArrayXcd kinetic_energies = spectrum->kinetic_energies(study.system, levels);
  const Complex lowest = spectrum->energies()[0];
  const Eigen::ArrayXcd excitations = spectrum->energies().array() - lowest;
  Vector presence = Vector::Zero(excitations.size());
  for (Index b = 0; b < std::ssize(betas); ++b) {
    const double beta = betas[b];
    Eigen::ArrayXcd weights = (-beta * excitations).exp();
    const Complex sum = weights.sum();
    weights *= 1.0 / sum;
    const Complex mean = (weights * excitations).sum();
    auto values = answer.values.segment(b * each, each);
    values[log_z] = std::log(sum) - beta * (lowest + spectrum->offset());
    values[energy] = mean + lowest + spectrum->offset();
    values[kinetic_energy] = (weights * kinetic_energies).sum();
    values[entropy] = std::log(sum) + beta * mean;
    values[heat_capacity] = square(beta) * (weights * (excitations - mean).square()).sum();

    const Eigen::ArrayXd sizes = weights.abs2().sqrt();
    const Eigen::ArrayXd heat = beta * (excitations - mean).abs2().sqrt();
    // How far the values move if the levels do by `shifts`, and the share `lost` of Z is missing.
    const auto effect_of = [&](const Eigen::ArrayXd& shifts, double lost) {
      const double height = tail_factor(lost);
      const Eigen::ArrayXd moves = beta * sizes * shifts;
      const double on_log_z = moves.sum() + lost;
      const double on_entropy = (moves * heat).sum() + lost * height;
      const double on_energy = (on_log_z + on_entropy) / beta;
      const double on_capacity =
          (moves * (heat * (heat + 2.0) + std::abs(values[heat_capacity]))).sum() + lost * square(height);
      return Eigen::Vector<double, first_observable>(on_log_z, on_energy, on_energy, on_entropy, on_capacity);
    };
    Vector missing = missing_share(mesh, *spectrum, span, beta, std::abs(sum));
    if (!study.system.traits().is_complex)
      add_outskirts(study, resolution, beta, values[log_z].real(), missing);
    presence = presence.cwiseMax(beta * sizes.matrix());
    answer.strain = answer.strain.cwiseMax(beta * strain * sizes.matrix() + missing);
    answer.doubts.segment<first_observable>(b * each) = effect_of(strain.colwise().sum(), missing.sum());
    answer.rounding.segment<first_observable>(b * each) =
        effect_of(Eigen::ArrayXd::Constant(sizes.size(), spectrum->rounding()), 1e-17) +
        1e-15 * sizes.sum() * (1.0 + values.head<first_observable>().array().abs()).matrix();
    const double state_rounding = 1e-14 * (sizes * levels.norm.array()).sum();
    answer.rounding[b * each + kinetic_energy] += state_rounding * std::abs(values[kinetic_energy]);
    mix_positions(levels, {weights, answer.doubts[b * each + log_z], state_rounding}, b,
                  b * each + first_observable, answer);
  }
  if (may_hide_features(study.system)) answer.presence = spectrum->presence(presence);
  return answer;
}

std::vector<std::optional<Result>> thermo_on_one_grid(const Study& study, const std::vector<double>& betas) {
  const Index each = first_observable + std::ssize(study.observables);
  Refinement refinement{
      .solve = [&](const Resolution& resolution) { return thermal_values(study, betas, resolution); },
      .leading = first_indices(std::ssize(betas), each),
      .are_logarithms = true};
  for (const Index first : refinement.leading) {
    for (const ThermalValue value : {log_z, energy, entropy, heat_capacity})
      refinement.of_levels.push_back(first + value);
    refinement.of_states.push_back(first + kinetic_energy);
    add_smooth_observables(study, first + first_observable, refinement);
  }
  std::vector<std::optional<Result>> results(betas.size());
  const auto refined = refine(study, resolution_for_states(study, std::ranges::min(betas), 1), refinement);
  for (Index b = 0; refined && b < std::ssize(betas); ++b) {
    const Reader reader(study, *refined);
    Result result = reader.blank();
    result.log_z = reader.logarithm(b * each + log_z);
    result.energy = reader.number(b * each + energy);
    result.kinetic_energy = reader.number(b * each + kinetic_energy);
    result.entropy = reader.number(b * each + entropy);
    result.heat_capacity = reader.number(b * each + heat_capacity);
    reader.add_position_results(b, b * each + first_observable, result);
    results[b] = std::move(result);
  }
  return results;
}

}  // namespace

std::vector<std::optional<Result>> thermo(const Study& study, const std::vector<double>& betas) {
  std::vector<std::optional<Result>> results(betas.size());
  std::vector<Index> open = first_indices(std::ssize(betas));
  std::ranges::stable_sort(open, {}, [&](Index b) { return betas[b]; });
  while (!open.empty()) {
    std::vector<double> group(open.size());
    std::ranges::transform(open, group.begin(), [&](Index b) { return betas[b]; });
    std::vector<std::optional<Result>> found = thermo_on_one_grid(study, group);
    for (std::size_t n = 0; n < open.size(); ++n)
      keep_better(std::move(found[n]), &Result::log_z, results[open[n]]);
    if (study.executor.should_stop()) break;
    // Without the hottest questions, a smaller grid may reach further.
    std::erase_if(
        open, [&](Index b) { return meets(study, results[b], &Result::log_z) || betas[b] < 1.3 * group[0]; });
  }
  return results;
}

bool is_hot(const Study& study, double beta) {
  return resolution_for_states(study, beta, 1).mesh().size() > 2500;
}

}  // namespace pathsum::grid
