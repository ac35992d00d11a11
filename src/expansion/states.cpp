// Thermodynamics and the ground state from a closed form. Each is an integral of K, so its error is the
// same integral of the closed form's miss, which fresh paths estimate.

#include <algorithm>
#include <numbers>

#include "expansion/expansion.hpp"
#include "expansion/state_mesh.hpp"
#include "expansion/training.hpp"
#include "linalg/lapack.hpp"
#include "stats/estimates.hpp"

namespace pathsum::expansion {
namespace {

/// Half the window of time around beta, as a share of it, over which ln Z is differentiated.
constexpr double stretch = 0.2;
constexpr std::size_t check_points = 384;
constexpr int most_attempts = 3;

/// A linear functional of the closed form's miss, from one unbiased term per fresh estimate.
struct Deviation {
  Complex mean;
  double noise = 0.0;

  explicit Deviation(const ComplexVector& terms)
      : mean(terms.mean()),
        noise((terms.array() - mean).matrix().norm() / static_cast<double>(terms.size())) {}

  [[nodiscard]] Estimate as_error_of(Complex value, bool is_complex, double bias) const {
    return make_estimate(value, is_complex, noise, std::hypot(std::abs(mean), bias));
  }
};

/// A closed form, and the means to check it.
struct Trial {
  Trial(const Study& study, const Region& over, double tolerance, double slicing, Draws& draws)
      : region(over),
        scenes(study, region),
        integrals(scenes, region, slicing),
        training(train_expansion(scenes, region, integrals, {tolerance, false}, draws)),
        sum(training.expansion.windows_at(scenes[0].length(), Setting::Zero())[0]) {}

  /// K on the faces of the range over its peak, from paths: the closed form can't resolve it.
  double leak(Draws& draws) {
    const std::vector<Probe> edges = weakest_edges(scenes[0], region, region.beta.low);
    double total = 0.0;
    for (const Sample& sample : integrals.estimate(edges, Vector::Constant(std::ssize(edges), 0.1), draws))
      total += std::abs(sum.relative(sample));
    return total;
  }

  /// Draws some of the `probes`, and for each returns a term whose mean is the sum over all probes of
  /// weight times (true - closed form), to an error of about `noise`. `bias` gets that of the slicing.
  ComplexVector miss_terms(const std::vector<Probe>& probes, const ComplexVector& fitted,
                           const Vector& weights, double noise, std::vector<std::size_t>& chosen,
                           double& bias, Draws& draws) {
    // The floor reaches the places where the closed form has no weight but K might.
    const Vector sizes = fitted.cwiseAbs().array() + 0.01;
    const Vector chances = sizes.cwiseProduct(weights.cwiseAbs());
    const double total = chances.sum();
    chosen = draws.in_proportion(chances, check_points);
    std::vector<Probe> picked;
    Vector errors(check_points);
    for (const std::size_t n : chosen) {
      const auto at = static_cast<Index>(n);
      errors[std::ssize(picked)] =
          noise * std::sqrt(check_points) * sizes[at] / (total * std::abs(fitted[at]) + 1e-12);
      picked.push_back(probes[n]);
    }
    const std::vector<Sample> fresh = integrals.estimate(picked, errors.cwiseMin(0.1), draws);
    ComplexVector terms(check_points);
    bias = 0.0;
    for (Index n = 0; n < terms.size(); ++n) {
      const auto at = static_cast<Index>(chosen[n]);
      const double factor = weights[at] * total / chances[at];
      terms[n] = factor * (sum.relative(fresh[n]) - fitted[at]);
      bias += std::abs(factor * sum.relative(fresh[n])) * fresh[n].systematic / check_points;
    }
    return terms;
  }

  [[nodiscard]] Result blank_result() const {
    return {.method = Method::expansion,
            .paths = integrals.paths(),
            .neurons = training.expansion.neurons(),
            .relative_sum_error = training.relative_sum_error};
  }

  Region region;
  Scenes scenes;
  PathIntegrals integrals;
  Training training;
  GaussianSum sum;
};

/// The closed form's trace at one time, and the terms of its error as shares of it.
struct Trace {
  Complex logarithm;
  ComplexVector shares;
  std::vector<std::size_t> checked;
  ComplexVector misses;
  double bias = 0.0;

  Trace(Trial& trial, const StateMesh& mesh, double beta, double noise, Draws& draws) {
    const std::vector<Probe> probes = mesh.diagonal(beta);
    const ComplexVector fitted = trial.sum.relative(probes);
    const Complex total = fitted.sum();
    logarithm = std::log(total * mesh.cell_volume()) + trial.sum.log_peak(probes[0]);
    shares = fitted / total;
    const Vector weights = Vector::Constant(fitted.size(), 1.0 / std::abs(total));
    misses =
        trial.miss_terms(probes, fitted, weights, noise, checked, bias, draws) * (std::abs(total) / total);
  }

  [[nodiscard]] Estimate mean_of(const ComplexVector& values, bool is_complex, double outside) const {
    const Complex mean = shares.cwiseProduct(values).sum();
    ComplexVector terms = misses;
    for (Index n = 0; n < terms.size(); ++n) terms[n] *= values[static_cast<Index>(checked[n])] - mean;
    const double scatter = std::sqrt(shares.cwiseAbs().dot((values.array() - mean).abs2().matrix()));
    return Deviation(terms).as_error_of(mean, is_complex, (bias + 10.0 * outside) * scatter);
  }
};

Complex log_trace(const GaussianSum& sum, const StateMesh& mesh, double beta, Complex near) {
  const std::vector<Probe> probes = mesh.diagonal(beta);
  const Complex total = sum.relative(probes).sum() * mesh.cell_volume();
  // The phase is continued from that of `near`.
  return near +
         std::log(total * std::exp(sum.log_peak(probes[0]) - near.real()) * std::polar(1.0, -near.imag()));
}

Result thermo_of(Trial& trial, double beta, double noise, Draws& draws) {
  const Scene& scene = trial.scenes[0];
  const bool is_complex = trial.sum.is_complex;
  const StateMesh mesh(trial.region, fine_side(trial.region.dimensions));
  const Trace trace(trial, mesh, beta, noise, draws);
  const Trace warmer(trial, mesh, trial.region.beta.low, noise, draws);
  const Trace colder(trial, mesh, trial.region.beta.high, noise, draws);
  const double leak = trial.leak(draws);
  const double quadrature =
      std::abs(log_trace(trial.sum, StateMesh(trial.region, mesh.side * 3 / 4), beta, trace.logarithm) -
               trace.logarithm);

  const double step =
      std::min(0.01 * beta, 1.0 / std::abs(trial.sum.level[1] / half_width(trial.region.beta)));
  const Complex before = log_trace(trial.sum, mesh, beta - step, trace.logarithm);
  const Complex after = log_trace(trial.sum, mesh, beta + step, trace.logarithm);
  const Complex energy = (before - after) / (2.0 * step);
  const Complex heat_capacity = (before - 2.0 * trace.logarithm + after) * square(beta / step);

  Result result = trial.blank_result();
  const Deviation of_log(trace.misses);
  const double bias = std::hypot(trace.bias, leak, quadrature);
  result.log_z =
      make_logarithm(trace.logarithm, is_complex, of_log.noise, std::hypot(std::abs(of_log.mean), bias));
  // Three times see the slope and the curvature of the miss. Its higher terms are taken to be as large
  // as its curvature.
  const ComplexVector slope = (colder.misses - warmer.misses) / (2.0 * stretch);
  const Deviation bend(warmer.misses + colder.misses - 2.0 * trace.misses);
  const double unseen = std::hypot(std::abs(bend.mean), bend.noise) / (2.0 * stretch) + 5.0 * bias;
  result.energy = Deviation(slope / beta).as_error_of(energy, is_complex, unseen / beta);
  Complex entropy = trace.logarithm + beta * energy;
  // Z gives its phase only up to whole turns, and the entropy's is the small one.
  entropy.imag(std::remainder(entropy.imag(), 2.0 * std::numbers::pi));
  result.entropy = Deviation(trace.misses - slope).as_error_of(entropy, is_complex, unseen);
  result.heat_capacity = make_estimate(heat_capacity, is_complex, bend.noise / square(stretch),
                                       std::hypot(std::abs(bend.mean) / square(stretch), 20.0 * bias));
  const auto mean_of = [&](const Potential& function) {
    return trace.mean_of(values_at(scene, function, mesh.nodes, trace.shares),
                         is_complex || function.traits().is_complex, leak + quadrature);
  };
  const Estimate potential = mean_of(*scene.study.system.potential);
  result.kinetic_energy = make_estimate(energy - potential.number(), is_complex,
                                        std::hypot(result.energy->statistical, potential.statistical),
                                        std::hypot(result.energy->systematic, potential.systematic));
  for (const auto& observable : scene.study.observables)
    result.observables.push_back({"", mean_of(*observable)});
  result.density = mesh.marginals(trace.shares, trial.training.expansion.accuracy.bar(1.0), is_complex);
  return result;
}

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
    const Eigensystem<double> found = lowest_eigenpairs(matrix.array().isFinite().select(matrix, 0.0), 2);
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

/// Trains, with a tighter tolerance and a wider range each time, until the leading error is within the
/// study's tolerance. `logarithmic` is that tolerance as one of a logarithm of K.
Result converge(const Study& study, double logarithmic,
                const std::function<Region(const Scene&, double)>& range,
                const std::function<Result(Trial&, double)>& conclude, Draws& draws) {
  double tolerance = std::min(4.0 * logarithmic, 0.01);
  double depth = std::log(30.0 / std::min(logarithmic, 0.01));
  for (int attempt = 1;; ++attempt, tolerance *= 0.4, depth += 2.0) {
    Trial trial(study, range({Setting::Zero(), study}, depth), tolerance, std::min(logarithmic, 0.01), draws);
    Result result = conclude(trial, std::min(0.3 * logarithmic, 0.002) / std::sqrt(attempt));
    const double error = (result.log_z ? result.log_z : result.energy).value_or(Estimate{}).error();
    if (error <= study.tolerance || attempt == most_attempts || study.options.recipe == Recipe::paper ||
        study.executor.should_stop())
      return result;
  }
}

}  // namespace

std::vector<Result> thermo(const Study& study, const std::vector<double>& betas) {
  std::vector<Result> results;
  for (const double beta : betas) {
    const Stopwatch clock;
    Draws draws(RandomKey{study.options.seed}.branch(results.size()));
    const auto range = [&](const Scene& scene, double depth) {
      const Interval window{(1.0 - stretch) * beta, (1.0 + stretch) * beta};
      Region region = range_of_states(scene, window.low, depth);
      region.beta = window;
      region.is_diagonal = true;
      return region;
    };
    const auto conclude = [&](Trial& trial, double noise) { return thermo_of(trial, beta, noise, draws); };
    results.push_back(converge(study, study.tolerance, range, conclude, draws));
    results.back().seconds = clock.seconds();
  }
  return results;
}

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
