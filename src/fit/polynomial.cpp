#include "fit/polynomial.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "lanes/dense.hpp"
#include "linalg/lapack.hpp"
#include "nn/elementwise.hpp"
#include "nn/tile.hpp"

namespace pathsum {
namespace {

constexpr std::size_t points_per_term = 2;
constexpr Index max_points = 20'000;
constexpr Index points_per_slab = 512;
constexpr double ridge = 1e-12;
/// A monomial with a smaller pivot is a combination of earlier ones, as on a grid with few lines.
constexpr double least_pivot = 3e-5;
/// A higher degree extrapolates worse, so it must cut the squared error by this factor.
constexpr double worthwhile_gain = 0.7;
constexpr double exact_error = 1e-16;

Polynomial zero_polynomial(std::size_t dimensions, std::size_t degree) {
  return {dimensions, degree, std::vector<double>(term_count(dimensions, degree))};
}

/// Least squares for all degrees at once: a lower degree's Cholesky factor is the top corner of a higher
/// one's.
class NestedFit {
 public:
  NestedFit(const WeightedPoints& points, std::size_t degree)
      : points_(points),
        dimensions_(points.x.rows()),
        count_(std::min(points.x.cols(), max_points)),
        basis_(zero_polynomial(dimensions_, degree)),
        targets_(points.values.cwiseProduct(points.weights.cwiseSqrt())) {
    const Index terms = terms_of(degree);
    Matrix gram = Matrix::Zero(terms, terms);
    projections_.setZero(terms);
    for (Index first = 0; first < count_; first += points_per_slab) {
      const Matrix slab = design(first);
      gram.selfadjointView<Eigen::Lower>().rankUpdate(slab);
      projections_ += slab * targets_.segment(first, slab.cols());
    }
    const Vector norms = gram.diagonal().cwiseSqrt();
    gram.diagonal() *= 1.0 + ridge;
    for (degree_ = degree + 1; degree_-- > 0;) {
      const Index kept = terms_of(degree_);
      factor_ = cholesky(gram.topLeftCorner(kept, kept)).value_or(Matrix::Zero(kept, kept));
      if ((factor_.diagonal().array() > least_pivot * norms.head(kept).array()).all() || degree_ == 0) break;
    }
    projections_ = factor_.triangularView<Eigen::Lower>().solve(projections_.head(factor_.rows())).eval();
  }

  /// The highest that the points determine.
  [[nodiscard]] std::size_t degree() const { return degree_; }

  /// For each degree, the squared error of predicting each point from the others, over that of predicting 0.
  [[nodiscard]] std::vector<double> leave_one_out_errors() const {
    std::vector<double> errors(degree_ + 1);
    for (Index first = 0; first < count_; first += points_per_slab) {
      Matrix orthonormal = design(first).topRows(factor_.rows());
      factor_.triangularView<Eigen::Lower>().solveInPlace(orthonormal);
      Vector misses = targets_.segment(first, orthonormal.cols());
      Vector freedom = Vector::Ones(misses.size());
      for (std::size_t degree = 0; degree <= degree_; ++degree) {
        const Index begin = degree == 0 ? 0 : terms_of(degree - 1);
        const Matrix added = orthonormal.middleRows(begin, terms_of(degree) - begin);
        misses -= added.transpose() * projections_.segment(begin, added.rows());
        freedom -= added.colwise().squaredNorm().transpose();
        errors[degree] += misses.cwiseQuotient(freedom.cwiseMax(1e-6)).squaredNorm();
      }
    }
    for (double& error : errors) error /= targets_.head(count_).squaredNorm();
    return errors;
  }

  [[nodiscard]] Polynomial polynomial(std::size_t degree) const {
    const Index terms = terms_of(degree);
    const Matrix upper = factor_.topLeftCorner(terms, terms).transpose();
    const Vector solution = upper.triangularView<Eigen::Upper>().solve(projections_.head(terms));
    return {dimensions_, degree, {solution.begin(), solution.end()}};
  }

 private:
  [[nodiscard]] Index terms_of(std::size_t degree) const {
    return static_cast<Index>(term_count(dimensions_, degree));
  }

  /// The weighted monomials of a slab of points, one point per column.
  [[nodiscard]] Matrix design(Index first) const {
    Matrix slab(terms_of(basis_.degree()), std::min(points_per_slab, count_ - first));
    const std::span<const double> table(points_.x.col(first).data(), slab.cols() * dimensions_);
    Buffer<double> x(dimensions_, column_block);
    Buffer<double> monomials;
    for (std::size_t tile = 0; tile < tiles_for(slab.cols()); ++tile) {
      to_columns(tile_of(table, dimensions_, tile), x);
      basis_.expand(x.view(), monomials);
      to_table(monomials, tile_of(std::span<double>(slab.data(), slab.size()), slab.rows(), tile));
    }
    return slab * points_.weights.segment(first, slab.cols()).cwiseSqrt().asDiagonal();
  }

  const WeightedPoints& points_;
  std::size_t dimensions_;
  Index count_;
  Polynomial basis_;
  Vector targets_;
  std::size_t degree_ = 0;
  Matrix factor_;
  Vector projections_;
};

}  // namespace

std::size_t term_count(std::size_t dimensions, std::size_t degree) {
  std::size_t count = 1;
  for (std::size_t k = 1; k <= degree; ++k) count = count * (dimensions + k) / k;
  return count;
}

Polynomial::Polynomial(std::size_t dimensions, std::size_t degree, std::vector<double> coefficients)
    : dimensions_(dimensions), degree_(degree), coefficients_(std::move(coefficients)) {
  // Within a degree, monomials are ordered by their highest axis, so those up to an axis come first.
  std::size_t first = 1;
  std::size_t source = 0;
  for (std::size_t power = 1; power <= degree; ++power) {
    const std::size_t begin = first;
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      runs_.push_back({first, source, term_count(axis, power - 1), axis});
      first += runs_.back().count;
    }
    source = begin;
  }
  set_slopes();
}

void Polynomial::set_slopes() {
  using Powers = std::vector<int>;
  std::vector<Powers> powers{Powers(dimensions_)};
  for (const Run& run : runs_) {
    for (std::size_t i = 0; i < run.count; ++i) {
      powers.push_back(powers[run.source + i]);
      ++powers.back()[run.axis];
    }
  }
  const std::size_t lower_terms = degree_ == 0 ? 1 : term_count(dimensions_, degree_ - 1);
  std::map<Powers, std::size_t> term_with;
  for (std::size_t term = 0; term < lower_terms; ++term) term_with[powers[term]] = term;
  slopes_.assign(dimensions_ * lower_terms, 0.0);
  for (std::size_t term = 0; term < powers.size(); ++term) {
    for (std::size_t axis = 0; axis < dimensions_; ++axis) {
      if (powers[term][axis] == 0) continue;
      Powers lowered = powers[term];
      --lowered[axis];
      slopes_[axis * lower_terms + term_with.at(lowered)] = powers[term][axis] * coefficients_[term];
    }
  }
}

void Polynomial::expand(Rows<const double> x, Buffer<double>& monomials) const {
  monomials.reshape(coefficients_.size(), column_block);
  const Rows<double> rows = monomials.view();
  std::fill_n(rows[0], column_block, 1.0);
  for (const Run& run : runs_) {
    multiply_each(RowProduct<double>{
        rows.from_row(run.source), {x[run.axis], 0}, rows.from_row(run.first), run.count, column_block});
  }
}

void Polynomial::evaluate(const Buffer<double>& monomials, double* value) const {
  multiply(DenseProduct<double>{
      {coefficients_.data(), 1, coefficients_.size()}, monomials.view(), {value, 0}, column_block});
}

void Polynomial::differentiate(const Buffer<double>& monomials, Rows<double> gradient) const {
  multiply(DenseProduct<double>{
      {slopes_.data(), dimensions_, slopes_.size() / dimensions_}, monomials.view(), gradient, column_block});
}

Polynomial fit_polynomial(const WeightedPoints& points, std::optional<std::size_t> degree,
                          Executor& executor) {
  executor.report("fitting the trend", 0.0);
  const std::size_t dimensions = points.x.rows();
  const std::size_t most_terms = std::min(max_polynomial_terms, points.x.cols() / points_per_term);
  std::size_t highest = std::min(degree.value_or(max_polynomial_degree), max_polynomial_degree);
  while (highest > 0 && term_count(dimensions, highest) > most_terms) --highest;

  const NestedFit fit(points, highest);
  if (degree || executor.should_stop()) return fit.polynomial(fit.degree());
  const std::vector<double> errors = fit.leave_one_out_errors();
  std::size_t best = 0;
  for (std::size_t candidate = 1; candidate < errors.size() && errors[best] > exact_error; ++candidate) {
    if (errors[candidate] < worthwhile_gain * errors[best]) best = candidate;
  }
  return fit.polynomial(best);
}

}  // namespace pathsum
