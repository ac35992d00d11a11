#include "grid/grid.hpp"

#include <algorithm>
#include <numeric>

#include "grid/propagation.hpp"
#include "grid/refinement.hpp"
#include "grid/spectrum.hpp"
#include "stats/estimates.hpp"

namespace pathsum::grid {
namespace {

constexpr Index density_points = 201;
/// Bounds the memory for the states that a list of questions shares one grid with.
constexpr std::size_t betas_per_grid = 16;

std::vector<Index> first_indices(Index count, Index stride = 1) {
  std::vector<Index> indices(count);
  for (Index i = 0; i < count; ++i) indices[i] = i * stride;
  return indices;
}

class Reader {
 public:
  Reader(const Study& study, const Refined& refined) : study_(study), refined_(refined) {}

  [[nodiscard]] Result blank() const {
    Result result{.method = Method::grid};
    for (const Axis& axis : refined_.answer.mesh.axes)
      result.grid_points.push_back(static_cast<int>(axis.size));
    return result;
  }

  [[nodiscard]] Estimate number(Index i) const {
    return make_estimate(refined_.answer.values[i], is_complex(), 0.0, refined_.errors[i]);
  }

  [[nodiscard]] Estimate logarithm(Index i) const {
    return make_logarithm(refined_.answer.values[i], is_complex(), 0.0, refined_.errors[i]);
  }

  /// The density of one state, and the observables whose values start at `first`.
  void add_position_results(std::size_t state, Index first, Result& result) const {
    for (Index a = 0; a < study_.system.dimensions(); ++a) result.density.push_back(density(state, a));
    for (const auto& observable : study_.observables) {
      const bool has_phase = is_complex() || observable->traits().is_complex;
      result.observables.push_back(
          {"", make_estimate(refined_.answer.values[first], has_phase, 0.0, refined_.errors[first])});
      ++first;
    }
  }

 private:
  [[nodiscard]] bool is_complex() const { return study_.system.traits().is_complex; }

  [[nodiscard]] Density density(std::size_t state, Index a) const {
    const Axis& axis = refined_.answer.mesh.axes[a];
    const Vector coarse = refined_.answer.reduced[state][a].diagonal().cwiseAbs();
    Index first = 0;
    Index last = axis.size - 1;
    while (first < last && coarse[first] < 1e-9 * coarse.maxCoeff()) ++first;
    while (last > first && coarse[last] < 1e-9 * coarse.maxCoeff()) --last;
    const Vector u = Vector::LinSpaced(density_points, axis.point(first - 1), axis.point(last + 1));
    const double length = study_.system.length[a];
    const auto sampled = [&](const GridAnswer& answer) {
      const Matrix basis = answer.mesh.axes[a].basis_at(u);
      const auto part = [&](const Matrix& matrix) -> Vector {
        return (matrix * basis).cwiseProduct(basis).colwise().sum() / length;
      };
      ComplexVector values = part(answer.reduced[state][a].real());
      if (is_complex()) values.imag() = part(answer.reduced[state][a].imag());
      return values;
    };
    const ComplexVector values = sampled(refined_.answer);
    const ComplexVector earlier = sampled(refined_.coarser);
    Density out;
    for (Index p = 0; p < density_points; ++p) {
      out.x.push_back(length * u[p]);
      out.value.push_back(values[p].real());
      if (is_complex()) out.imag.push_back(values[p].imag());
      out.error.push_back(std::abs(values[p] - earlier[p]));
    }
    return out;
  }

  const Study& study_;
  const Refined& refined_;
};

/// Where the state has no weight, an observable need not be defined.
ComplexVector observable_means(const Study& study, const Mesh& mesh, const ComplexVector& diagonal) {
  ComplexVector means(std::ssize(study.observables));
  for (Index o = 0; o < means.size(); ++o) {
    const Eigen::ArrayXcd values = mesh.sample(study.system, *study.observables[o]);
    means[o] =
        (values.isFinite() || diagonal.array().abs() > 1e-14).select(values * diagonal.array(), 0.0).sum();
  }
  return means;
}

std::optional<GridAnswer> kernels_from_levels(const Study& study, const std::vector<Ends>& points,
                                              const Resolution& resolution) {
  GridAnswer answer{resolution.mesh(), ComplexVector(points.size()), Vector(points.size())};
  const auto spectrum = Spectrum::solve(answer.mesh, study.system, {}, study.executor);
  if (!spectrum) return std::nullopt;
  const Eigen::ArrayXd energies = spectrum->energies().real();
  const Axis& axis = answer.mesh.axes[0];
  constexpr Index chunk = 512;
  std::vector<ComplexMatrix> reduced;
  for (Index first = 0; first < std::ssize(points); first += chunk) {
    const Index count = std::min(chunk, std::ssize(points) - first);
    Vector positions(2 * count);
    for (Index p = 0; p < count; ++p)
      positions.segment(2 * p, 2) << points[first + p].from, points[first + p].to;
    Matrix halves = spectrum->real_vectors().transpose() * axis.basis_at(positions);
    for (Index p = 0; p < count; ++p) {
      const double beta = points[first + p].beta;
      const Eigen::ArrayXd decay = (-0.5 * beta * (energies - energies[0])).exp();
      auto ends = halves.middleCols(2 * p, 2);
      ends.array().colwise() *= decay;
      const double sum = std::max(std::abs(ends.col(0).dot(ends.col(1))), 1e-300);
      const double noise =
          3e-15 * ends.cwiseAbs().rowwise().sum().dot(decay.matrix()) / std::sqrt(axis.spacing());
      answer.values[first + p] =
          std::log(sum) - beta * (energies[0] + spectrum->offset()) + study.system.log_density_factor();
      answer.rounding[first + p] = std::min(noise / sum, 1e3) + beta * spectrum->rounding();
      for (auto end : ends.colwise()) end.stableNormalize();
    }
    add_reduced_matrices(answer.mesh, Matrix(spectrum->real_vectors() * halves), reduced);
  }
  answer.reduced = {reduced};
  answer.operations = spectrum->operations();
  return answer;
}

std::optional<GridAnswer> kernel_by_propagation(const Study& study, const Ends& ends,
                                                const Resolution& resolution) {
  const Mesh mesh = resolution.mesh();
  const std::optional<Propagated> found = propagate(mesh, study.system, ends, study.executor);
  if (!found) return std::nullopt;
  return GridAnswer{mesh,
                    ComplexVector::Constant(1, found->log_kernel + study.system.log_density_factor()),
                    Vector::Constant(1, found->rounding),
                    {found->reduced},
                    found->operations};
}

std::vector<std::optional<Result>> kernels_on_one_grid(const Study& study, const std::vector<Ends>& points,
                                                       bool by_levels) {
  const Refinement refinement{.solve =
                                  [&](const Resolution& resolution) {
                                    return by_levels ? kernels_from_levels(study, points, resolution)
                                                     : kernel_by_propagation(study, points[0], resolution);
                                  },
                              .leading = first_indices(std::ssize(points)),
                              .are_logarithms = true};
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

enum ThermalValue : std::uint8_t { log_z, energy, kinetic_energy, entropy, heat_capacity, first_observable };

std::optional<GridAnswer> thermal_values(const Study& study, const std::vector<double>& betas,
                                         const Resolution& resolution) {
  const Index each = first_observable + std::ssize(study.observables);
  GridAnswer answer{resolution.mesh(), ComplexVector(each * std::ssize(betas)),
                    Vector(each * std::ssize(betas))};
  const auto spectrum = Spectrum::solve(answer.mesh, study.system, {.cut = resolution.cut}, study.executor);
  if (!spectrum) return std::nullopt;
  const Complex lowest = spectrum->energies()[0];
  const Eigen::ArrayXcd excitations = spectrum->energies().array() - lowest;
  for (Index b = 0; b < std::ssize(betas); ++b) {
    const double beta = betas[b];
    Eigen::ArrayXcd weights = (-beta * excitations).exp();
    const Complex sum = weights.sum();
    weights /= sum;
    const Complex mean = (weights * excitations).sum();
    Spectrum::Mixture mixture = spectrum->mixture(weights);
    auto values = answer.values.segment(b * each, each);
    values[log_z] = std::log(sum) - beta * (lowest + spectrum->offset());
    values[energy] = mean + lowest + spectrum->offset();
    values[kinetic_energy] = mixture.kinetic_energy;
    values[entropy] = std::log(sum) + beta * mean;
    values[heat_capacity] = square(beta) * (weights * (excitations - mean).square()).sum();
    values.tail(each - first_observable) = observable_means(study, answer.mesh, mixture.diagonal);
    auto rounding = answer.rounding.segment(b * each, each);
    rounding = 1e-14 * weights.abs().sum() * values.cwiseAbs();
    rounding[log_z] = beta * spectrum->rounding() + 1e-15 * weights.abs().sum();
    rounding[energy] = spectrum->rounding();
    rounding[entropy] += 1e-15;
    answer.reduced.push_back(std::move(mixture.reduced));
  }
  answer.operations = spectrum->operations();
  return answer;
}

std::vector<std::optional<Result>> thermo_on_one_grid(const Study& study, const std::vector<double>& betas) {
  const Index each = first_observable + std::ssize(study.observables);
  const Refinement refinement{
      .solve = [&](const Resolution& resolution) { return thermal_values(study, betas, resolution); },
      .leading = first_indices(std::ssize(betas), each),
      .are_logarithms = true};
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

std::optional<GridAnswer> level_values(const Study& study, Index count, const Resolution& resolution) {
  GridAnswer answer{resolution.mesh(), ComplexVector(count + 1 + std::ssize(study.observables))};
  const double scale = study.landscape.wells[0].zero_point_energy();
  const double accuracy =
      std::clamp(study.options.tolerance ? 0.01 * study.tolerance : 0.0, 1e-12 * scale, 1e-9 * scale);
  const Spectrum::Request request{resolution.cut, count,
                                  std::ssize(study.landscape.relevant_wells(1.0 / scale)), accuracy};
  const auto spectrum = Spectrum::solve(answer.mesh, study.system, request, study.executor);
  if (!spectrum) return std::nullopt;
  const std::vector<Index> order = level_order(spectrum->energies(), count, spectrum->rounding());
  const ComplexVector levels = spectrum->energies()(order);
  answer.values.head(count) = levels.array() + spectrum->offset();
  answer.values[count] = levels[1] - levels[0];

  // Levels closer than the grid can tell apart mix at random; only their sum has a meaning.
  const double unresolved =
      std::max(100.0 * spectrum->rounding(), 1e-3 * std::min(study.tolerance, 1e-6 * std::abs(levels[0])));
  const Eigen::ArrayXd is_ground =
      ((spectrum->energies().array() - levels[0]).abs() <= unresolved).cast<double>();
  Spectrum::Mixture mixture = spectrum->mixture((is_ground / is_ground.sum()).cast<Complex>());
  answer.values.tail(study.observables.size()) = observable_means(study, answer.mesh, mixture.diagonal);
  answer.rounding = 1e-14 * answer.values.cwiseAbs();
  answer.rounding.head(count + 1).setConstant(spectrum->rounding());
  answer.reduced.push_back(std::move(mixture.reduced));

  // The excited levels guide the box too, unless they lie in a continuum.
  const double threshold = study.landscape.drains.empty() ? HUGE_VAL : study.landscape.drains[0].threshold;
  if (answer.values[count - 1].real() < threshold || threshold == -HUGE_VAL) {
    answer.reduced.push_back(spectrum->mixture(ComplexVector::Ones(count)).reduced);
  }
  answer.operations = spectrum->operations();
  return answer;
}

bool meets(const Study& study, const std::optional<Result>& result, std::optional<Estimate> Result::* field) {
  return result && ((*result).*field)->error() <= study.tolerance;
}

}  // namespace

std::vector<std::optional<Result>> kernel(const Study& study, const std::vector<Ends>& points) {
  const bool by_levels = study.system.dimensions() == 1 && !study.system.traits().is_complex;
  std::vector<std::optional<Result>> results(points.size());
  if (by_levels) results = kernels_on_one_grid(study, points, true);
  for (std::size_t p = 0; p < points.size(); ++p) {
    if (meets(study, results[p], &Result::log_kernel) || (results[p] && study.executor.should_stop()))
      continue;
    // Far out in a tail the sum over levels cancels, and propagation keeps more digits.
    std::optional<Result> single = kernels_on_one_grid(study, {points[p]}, false)[0];
    if (!results[p] || (single && single->log_kernel->error() < results[p]->log_kernel->error()))
      results[p] = std::move(single);
  }
  return results;
}

std::vector<std::optional<Result>> thermo(const Study& study, const std::vector<double>& betas) {
  std::vector<std::optional<Result>> results;
  for (std::size_t first = 0; first < betas.size(); first += betas_per_grid) {
    const auto begin = betas.begin() + static_cast<Index>(first);
    const std::vector<double> group(
        begin, begin + static_cast<Index>(std::min(betas_per_grid, betas.size() - first)));
    std::ranges::move(thermo_on_one_grid(study, group), std::back_inserter(results));
    for (std::size_t b = 0; b < group.size(); ++b) {
      if (meets(study, results[first + b], &Result::log_z) || group[b] == std::ranges::min(group)) continue;
      if (!study.executor.should_stop()) results[first + b] = thermo_on_one_grid(study, {group[b]})[0];
    }
  }
  return results;
}

std::optional<Result> ground(const Study& study) {
  const int wanted = study.options.levels;
  const Index count = std::max(wanted, 2);
  const bool has_continuum = !study.landscape.drains.empty();
  const Refinement refinement{
      .solve = [&](const Resolution& resolution) { return level_values(study, count, resolution); },
      .leading = first_indices(has_continuum ? 1 : count),
      .scale = study.landscape.wells[0].zero_point_energy()};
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
