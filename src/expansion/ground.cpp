#include <algorithm>

#include "expansion/expansion.hpp"
#include "expansion/trial.hpp"
#include "linalg/low_levels.hpp"

namespace pathsum::expansion {
namespace {

/// The limit of ever more products of the closed form with itself: its leading eigenfunction. The ground
/// state shares the symmetries of V, so one node stands for all of its reflections.
struct LeadingState {
  std::vector<Position> nodes;
  Vector amplitudes;        ///< Of unit length.
  double eigenvalue = 0.0;  ///< Over the peak and the volume of a cell.
  double log_eigenvalue = 0.0;
  double gap = 0.0;  ///< To the next eigenvalue, as a share of this one.

  LeadingState(const GaussianSum& sum, const StateMesh& mesh, const std::vector<Position>& reflections) {
    constexpr std::size_t most_nodes = 700;
    const double beta = mesh.region.beta.low;
    const Vector diagonal = sum.relative(mesh.diagonal(beta)).cwiseAbs();
    std::vector<Index> order;
    for (Index n = 0; n < diagonal.size(); ++n) {
      const auto precedes = [&](const Position& signs) {
        return std::ranges::lexicographical_compare(mesh.nodes[n], Position(mesh.nodes[n] * signs));
      };
      if (std::ranges::none_of(reflections, precedes)) order.push_back(n);
    }
    std::ranges::stable_sort(order, std::greater(), [&](Index n) { return diagonal[n]; });
    order.resize(std::min(order.size(), most_nodes * (reflections.size() == 1 ? 2 : 1)));
    for (const Index n : order) nodes.push_back(mesh.nodes[n]);

    Matrix matrix(nodes.size(), nodes.size());
    for (Index n = 0; n < matrix.cols(); ++n) matrix.col(n) = -column(sum, nodes[n], beta, reflections);
    const Eigensystem<double> found =
        lowest_eigenpairs(matrix.array().isFinite().select(matrix, 0.0), {.count = 2});
    amplitudes = found.vectors.col(0);
    eigenvalue = -found.values[0];
    log_eigenvalue = std::log(eigenvalue * mesh.cell_volume()) + sum.log_peak({.beta = beta});
    gap = 1.0 - found.values[1] / found.values[0];
  }

  /// K from each node and its reflections to `x`.
  [[nodiscard]] Vector column(const GaussianSum& sum, const Position& x, double beta,
                              const std::vector<Position>& reflections) const {
    std::vector<Probe> probes;
    for (const Position& node : nodes) {
      for (const Position& signs : reflections) probes.push_back({node * signs, x, beta});
    }
    const Vector values = sum.relative(probes).real();
    return values.reshaped(std::ssize(reflections), std::ssize(nodes)).colwise().sum();
  }
};

/// Each node's share of the ground state's density. A node's amplitude is one more product with K.
ComplexVector ground_shares(const Trial& trial, const LeadingState& state, const StateMesh& mesh,
                            const std::vector<Position>& reflections) {
  const double beta = mesh.region.beta.low;
  const Vector diagonal = trial.sum.relative(mesh.diagonal(beta)).cwiseAbs();
  ComplexVector shares = ComplexVector::Zero(diagonal.size());
  const auto image_of = [&](Index node, const Position& signs) {
    Index image = 0;
    for (Index i = mesh.region.dimensions - 1; i >= 0; --i)
      image = image * mesh.side +
              (signs[i] < 0.0 ? mesh.side - 1 - mesh.step_of(node, i) : mesh.step_of(node, i));
    return image;
  };
  trial.scenes.executor().for_each(mesh.nodes.size(), [&](std::size_t tile, std::size_t) {
    const auto n = static_cast<Index>(tile);
    const auto precedes = [&](const Position& signs) { return image_of(n, signs) < n; };
    // The diagonal of K bounds the density from above.
    if (diagonal[n] < 1e-6 || std::ranges::any_of(reflections, precedes)) return;
    const double share =
        square(state.column(trial.sum, mesh.nodes[n], beta, reflections).dot(state.amplitudes));
    for (const Position& signs : reflections) shares[image_of(n, signs)] = share;
  });
  return shares / shares.sum();
}

Result ground_of(Trial& trial, double noise, Draws& draws) {
  const Scene& scene = trial.scenes[0];
  const Region& region = trial.region;
  const double beta = region.beta.low;
  const std::vector<Position> reflections = trial.scenes.reflections(region);
  // Even counts keep the nodes off the planes of reflection.
  const Index side = std::array<Index, 3>{200, 40, 16}[region.dimensions - 1];
  const LeadingState state(trial.sum, StateMesh(region, side), reflections);
  const LeadingState coarser(trial.sum, StateMesh(region, side * 7 / 16 * 2), reflections);

  // To first order the eigenvalue is off by the miss's mean in this state.
  constexpr std::size_t candidates = 50'000;
  const Vector sizes = state.amplitudes.cwiseAbs();
  const std::vector<std::size_t> starts = draws.in_proportion(sizes, candidates);
  const std::vector<std::size_t> ends = draws.in_proportion(sizes, candidates);
  std::vector<Probe> pairs;
  Vector weights(candidates);
  for (const std::size_t start : starts) {
    const std::size_t end = ends[draws.below(candidates)];
    const double product =
        state.amplitudes[static_cast<Index>(start)] * state.amplitudes[static_cast<Index>(end)];
    weights[std::ssize(pairs)] = std::copysign(square(sizes.sum()), product);
    pairs.push_back(
        {state.nodes[start] * reflections[draws.below(reflections.size())], state.nodes[end], beta});
  }
  weights *= static_cast<double>(reflections.size()) / (candidates * state.eigenvalue);
  std::vector<std::size_t> chosen;
  double bias = 0.0;
  const ComplexVector misses =
      trial.miss_terms(pairs, trial.sum.relative(pairs), weights, noise, chosen, bias, draws);

  // The miss also mixes excited states in, by its size over the gap.
  const double miss = 2.0 * trial.training.expansion.accuracy.bar(1.0);
  const double mixing = std::min(miss / state.gap, 1.0);
  const double outside = std::hypot(trial.leak(draws), state.log_eigenvalue - coarser.log_eigenvalue);
  Result result = trial.blank_result();
  result.energy =
      Deviation(misses / beta)
          .as_error_of(-state.log_eigenvalue / beta, false, std::hypot(bias, outside, miss * mixing) / beta);
  result.projection_beta = beta;

  const StateMesh mesh(region, std::array<Index, 3>{400, 64, 24}[region.dimensions - 1]);
  const ComplexVector shares = ground_shares(trial, state, mesh, reflections);
  const double spoiled = std::min(2.0 * mixing + 10.0 * outside + bias, 1.0);
  result.density = mesh.marginals(shares, spoiled, false);
  for (const auto& observable : scene.study.observables) {
    const ComplexVector values = values_at(scene, *observable, mesh.nodes, shares);
    const Complex mean = shares.cwiseProduct(values).sum();
    const double scatter = std::sqrt(shares.real().dot((values.array() - mean).abs2().matrix()));
    result.observables.push_back(
        {"", make_estimate(mean, observable->traits().is_complex, 0.0, spoiled * scatter)});
  }
  return result;
}

}  // namespace

Result ground(const Study& study) {
  if (study.system.traits().is_complex)
    throw InputError("The expansion finds the ground state of a real potential only; use the grid.");
  // About two radians of the well's mean frequency: longer times are harder to sample, and shorter ones
  // leave the levels less far apart.
  const Well& well = study.landscape.wells.at(0);
  const double beta = static_cast<double>(study.system.dimensions()) / well.zero_point_energy();
  Draws draws(RandomKey{study.options.seed});
  const auto range = [&](const Scene& scene, double depth) {
    Region region = range_of_states(scene, beta, depth);
    region.beta = {beta, beta};
    return region;
  };
  const auto conclude = [&](Trial& trial, double noise) { return ground_of(trial, noise, draws); };
  return converge(study, study.tolerance * beta, range, conclude, draws);
}

}  // namespace pathsum::expansion
