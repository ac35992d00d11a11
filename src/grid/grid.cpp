#include "grid/grid.hpp"

#include <algorithm>
#include <span>

#include "grid/level_sums.hpp"
#include "grid/propagation.hpp"
#include "grid/refinement.hpp"
#include "grid/spectrum.hpp"
#include "stats/estimates.hpp"

namespace pathsum::grid {
namespace {

constexpr Index density_points = 201;
/// Levels are left out whose weight is below exp(-this).
constexpr double negligible_exponent = 40.0;
/// Keeps the states and ripples of all levels under 400 MB.
constexpr Index max_level_numbers = 5'000'000;
/// Fewer points than this are propagated one by one, except in one dimension.
constexpr std::size_t long_list = 20;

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

  /// The density of one question, and the observables whose values start at `first`.
  void add_position_results(Index question, Index first, Result& result) const {
    for (Index a = 0; a < study_.system.dimensions(); ++a) result.density.push_back(density(question, a));
    for (const auto& observable : study_.observables) {
      const bool has_phase = is_complex() || observable->traits().is_complex;
      result.observables.push_back(
          {"", make_estimate(refined_.answer.values[first], has_phase, 0.0, refined_.errors[first])});
      ++first;
    }
  }

 private:
  [[nodiscard]] bool is_complex() const { return study_.system.traits().is_complex; }

  [[nodiscard]] Density density(Index question, Index a) const {
    const Axis& axis = refined_.answer.mesh.axes[a];
    const Vector squares =
        refined_.answer.marginals[a].col(question)(Eigen::seqN(1, axis.size, 2)).cwiseAbs2();
    const double faint = square(1e-9) * squares.maxCoeff();
    Index first = 0;
    Index last = axis.size - 1;
    while (first < last && squares[first] < faint) ++first;
    while (last > first && squares[last] < faint) --last;
    const Interval span{axis.point(first - 1), axis.point(last + 1)};
    const double length = study_.system.length[a];
    const auto sampled = [&](const GridAnswer& answer) {
      const auto part = [&](const Vector& shares) -> Vector {
        return answer.mesh.axes[a].density_at(shares, span.low, span.high, density_points) / length;
      };
      ComplexVector values = part(answer.marginals[a].col(question).real());
      if (is_complex()) values.imag() = part(answer.marginals[a].col(question).imag());
      return values;
    };
    const auto listed = [](const Vector& values) {
      return std::vector<double>(values.begin(), values.end());
    };
    const ComplexVector values = sampled(refined_.answer);
    return {.x = listed(length * Vector::LinSpaced(density_points, span.low, span.high)),
            .value = listed(values.real()),
            .imag = is_complex() ? listed(values.imag()) : std::vector<double>(),
            .error = listed((values - sampled(refined_.coarser)).cwiseAbs2().cwiseSqrt())};
  }

  const Study& study_;
  const Refined& refined_;
};

GridAnswer blank_answer(const Mesh& mesh, Index values, Index questions, double operations) {
  GridAnswer answer{.mesh = mesh,
                    .values = ComplexVector(values),
                    .rounding = Vector(values),
                    .doubts = Vector(values),
                    .strain = Vector::Zero(limit_row(std::ssize(mesh.axes), low_end) + 1),
                    .operations = operations};
  for (const Axis& axis : mesh.axes) answer.marginals.emplace_back(2 * axis.size + 1, questions);
  return answer;
}

/// A share that is lost lies far out, where energies and observables are about this many times their means.
double tail_factor(double share) { return std::max(-std::log(share + 1e-300), 1.0); }

/// Fills in one question's density, and its observables from `first` on. `share` is the doubt of the states,
/// and `rounding` their error.
void mix_positions(const Profiles& levels, const ComplexVector& weights, double share, double rounding,
                   Index question, Index first, GridAnswer& answer) {
  for (std::size_t a = 0; a < levels.marginals.size(); ++a)
    answer.marginals[a].col(question).noalias() = levels.marginals[a] * weights;
  for (Index o = 0; 3 * o < levels.observables.rows(); ++o) {
    const Eigen::Vector3d sizes = levels.observables.middleRows(3 * o, 3).cwiseAbs() * weights.cwiseAbs();
    // Where the state has no weight, an observable need not be defined.
    answer.values[first + o] =
        sizes[2] > 1e-13 ? Complex(NAN) : (levels.observables.row(3 * o) * weights).value();
    answer.doubts[first + o] = sizes[1] + tail_factor(share) * share * sizes[0];
    answer.rounding[first + o] = rounding * sizes[0];
  }
}

/// The doubts foresee the error of an observable only if it is smooth.
void add_smooth_observables(const Study& study, Index first, Refinement& refinement) {
  for (Index o = 0; o < std::ssize(study.observables); ++o) {
    if (study.observables[o]->traits().is_smooth) refinement.of_states.push_back(first + o);
  }
}

std::optional<GridAnswer> kernels_from_levels(const Study& study, std::span<const Ends> points,
                                              const Resolution& resolution) {
  const Mesh mesh = resolution.mesh();
  // In several dimensions the levels may cost as much as propagating each point would.
  const double affordable =
      mesh.axes.size() == 1 ? HUGE_VAL : 1e5 * static_cast<double>(mesh.size() * std::ssize(points));
  const auto spectrum = Spectrum::solve(
      study, mesh, {.cut = resolution.cut, .levels = 1, .span = HUGE_VAL, .most_operations = affordable});
  if (!spectrum || (mesh.axes.size() > 1 && mesh.size() * spectrum->energies().size() > max_level_numbers))
    return std::nullopt;
  GridAnswer answer = blank_answer(mesh, std::ssize(points), 0, spectrum->operations());
  const LevelSums sums(study, mesh, *spectrum);
  const std::size_t tile = mesh.axes.size() == 1 ? 256 : 32;
  const auto add = [&](std::size_t number, std::size_t) {
    const std::size_t first = number * tile;
    return sums.add(points.subspan(first, std::min(tile, points.size() - first)), static_cast<Index>(first),
                    answer);
  };
  for (const Vector& strain : study.executor.map<Vector>((points.size() + tile - 1) / tile, add))
    answer.strain = answer.strain.cwiseMax(strain);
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

enum ThermalValue : std::uint8_t { log_z, energy, kinetic_energy, entropy, heat_capacity, first_observable };

/// The share of Z that lies beyond each limit altogether, and so strains no level.
Vector missing_share(const Mesh& mesh, const Spectrum& spectrum, double beta, double sum) {
  const Index d = std::ssize(mesh.axes);
  Vector share = Vector::Zero(limit_row(d, low_end) + 1);
  for (Index a = 0; a < d; ++a)
    share[limit_row(a, top_momentum)] = 3.0 * std::exp(-0.5 * beta * square(mesh.axes[a].top_momentum()));
  share.tail(1)[0] = static_cast<double>(spectrum.energies().size() + 1) *
                     std::exp(-beta * spectrum.distance_to_cut()) / sum;
  return share;
}

std::optional<GridAnswer> thermal_values(const Study& study, const std::vector<double>& betas,
                                         const Resolution& resolution) {
  const Mesh mesh = resolution.mesh();
  const auto spectrum = Spectrum::solve(
      study, mesh,
      {.cut = resolution.cut, .levels = 1, .span = negligible_exponent / std::ranges::min(betas)});
  if (!spectrum) return std::nullopt;
  const Index each = first_observable + std::ssize(study.observables);
  GridAnswer answer = blank_answer(mesh, each * std::ssize(betas), std::ssize(betas), spectrum->operations());
  const Profiles levels = spectrum->profiles(study);
  // A complex level may be far more sensitive than the sum over all of them.
  const Matrix strain = levels.strain * levels.norm.cwiseInverse().asDiagonal();
  const Complex lowest = spectrum->energies()[0];
  const Eigen::ArrayXcd excitations = spectrum->energies().array() - lowest;
  for (Index b = 0; b < std::ssize(betas); ++b) {
    const double beta = betas[b];
    Eigen::ArrayXcd weights = (-beta * excitations).exp();
    const Complex sum = weights.sum();
    weights *= 1.0 / sum;
    const Complex mean = (weights * excitations).sum();
    auto values = answer.values.segment(b * each, each);
    values[log_z] = std::log(sum) - beta * (lowest + spectrum->offset());
    values[energy] = mean + lowest + spectrum->offset();
    values[kinetic_energy] = (weights * levels.kinetic_energy.array()).sum();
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
    const Vector missing = missing_share(mesh, *spectrum, beta, std::abs(sum));
    answer.strain = answer.strain.cwiseMax(beta * strain * sizes.matrix() + missing);
    answer.doubts.segment<first_observable>(b * each) = effect_of(strain.colwise().sum(), missing.sum());
    answer.rounding.segment<first_observable>(b * each) =
        effect_of(Eigen::ArrayXd::Constant(sizes.size(), spectrum->rounding()), 1e-17) +
        1e-15 * sizes.sum() * (1.0 + values.head<first_observable>().array().abs()).matrix();
    const double state_rounding = 1e-14 * (sizes * levels.norm.array()).sum();
    answer.rounding[b * each + kinetic_energy] += state_rounding * std::abs(values[kinetic_energy]);
    mix_positions(levels, weights, answer.doubts[b * each + log_z], state_rounding, b,
                  b * each + first_observable, answer);
  }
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
  latest = Spectrum::solve(study, mesh,
                           {.cut = resolution.cut,
                            .levels = count,
                            .wells = std::ssize(study.landscape.relevant_wells(1.0 / scale)),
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
  const bool are_bound = answer.values[count - 1].real() < threshold || threshold == -HUGE_VAL;
  for (Index n = 0; n < (are_bound ? count : 1); ++n)
    answer.strain = answer.strain.cwiseMax(levels.strain.col(order[n]));

  // Levels closer than the grid can tell apart mix at random; only their sum has a meaning.
  const double unresolved =
      std::max(100.0 * spectrum.rounding(), 1e-3 * std::min(study.tolerance, 1e-6 * std::abs(energies[0])));
  const Eigen::ArrayXd distances = (spectrum.energies().array() - energies[0]).abs();
  const Eigen::ArrayXd is_ground = (distances <= unresolved).cast<double>();
  const double gap = (distances > unresolved).select(distances.min(scale), scale).minCoeff();
  answer.spoiling_error = is_ground.sum() > 1.0 ? unresolved : 1e-3 * gap;
  mix_positions(levels, (is_ground / is_ground.sum()).cast<Complex>(), answer.doubts[0] / gap,
                1e-14 + 0.1 * std::sqrt(spectrum.iteration_error() / scale), 0, count + 1, answer);
  return answer;
}

bool meets(const Study& study, const std::optional<Result>& result, std::optional<Estimate> Result::* field) {
  return result && ((*result).*field)->error() <= study.tolerance;
}

void keep_better(std::optional<Result> found, std::optional<Estimate> Result::* field,
                 std::optional<Result>& kept) {
  if (!kept || (found && ((*found).*field)->error() < ((*kept).*field)->error())) kept = std::move(found);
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
