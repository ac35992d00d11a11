#include "grid/answers.hpp"

#include <algorithm>

#include "stats/estimates.hpp"

namespace pathsum::grid {
namespace {

constexpr Index density_points = 201;

}  // namespace

std::vector<Index> first_indices(Index count, Index stride) {
  std::vector<Index> indices(count);
  for (Index i = 0; i < count; ++i) indices[i] = i * stride;
  return indices;
}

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

double tail_factor(double share) { return std::max(-std::log(share + 1e-300), 1.0); }

void mix_positions(const Profiles& levels, const Mixture& mixture, Index question, Index first,
                   GridAnswer& answer) {
  const auto& [weights, share, rounding] = mixture;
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

void add_smooth_observables(const Study& study, Index first, Refinement& refinement) {
  for (Index o = 0; o < std::ssize(study.observables); ++o) {
    if (study.observables[o]->traits().is_smooth) refinement.of_states.push_back(first + o);
  }
}

Result Reader::blank() const {
  Result result{.method = Method::grid};
  for (const Axis& axis : refined_.answer.mesh.axes)
    result.grid_points.push_back(static_cast<int>(axis.size));
  return result;
}

Estimate Reader::number(Index i) const {
  return make_estimate(refined_.answer.values[i], is_complex(), 0.0, refined_.errors[i]);
}

Estimate Reader::logarithm(Index i) const {
  return make_logarithm(refined_.answer.values[i], is_complex(), 0.0, refined_.errors[i]);
}

void Reader::add_position_results(Index question, Index first, Result& result) const {
  for (Index a = 0; a < study_.system.dimensions(); ++a) result.density.push_back(density(question, a));
  for (const auto& observable : study_.observables) {
    const bool has_phase = is_complex() || observable->traits().is_complex;
    result.observables.push_back(
        {"", make_estimate(refined_.answer.values[first], has_phase, 0.0, refined_.errors[first])});
    ++first;
  }
}

Density Reader::density(Index question, Index a) const {
  const Axis& axis = refined_.answer.mesh.axes[a];
  const Vector squares = refined_.answer.marginals[a].col(question)(Eigen::seqN(1, axis.size, 2)).cwiseAbs2();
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
  const auto listed = [](const Vector& values) { return std::vector<double>(values.begin(), values.end()); };
  const ComplexVector values = sampled(refined_.answer);
  return {.x = listed(length * Vector::LinSpaced(density_points, span.low, span.high)),
          .value = listed(values.real()),
          .imag = is_complex() ? listed(values.imag()) : std::vector<double>(),
          .error = listed((values - sampled(refined_.coarser)).cwiseAbs2().cwiseSqrt())};
}

bool meets(const Study& study, const std::optional<Result>& result, Leading field) {
  return result && ((*result).*field)->error() <= study.tolerance;
}

void keep_better(std::optional<Result> found, Leading field, std::optional<Result>& kept) {
  if (!kept || (found && ((*found).*field)->error() < ((*kept).*field)->error())) kept = std::move(found);
}

}  // namespace pathsum::grid
