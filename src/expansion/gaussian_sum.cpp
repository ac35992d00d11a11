#include "expansion/gaussian_sum.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "expansion/kernels.hpp"
#include "lanes/dense.hpp"

namespace pathsum::expansion {
namespace {

int total_degree(const Power& power) { return std::reduce(power.begin(), power.end()); }

Weights<double> by_columns(const Matrix& matrix) {
  return {matrix.data(), static_cast<std::size_t>(matrix.cols()), static_cast<std::size_t>(matrix.rows())};
}

/// One column for each image of each column of coefficients.
Matrix with_images(const Matrix& coefficients, const Matrix& signs) {
  Matrix all(coefficients.rows(), coefficients.cols() * signs.rows());
  for (Index term = 0; term < all.cols(); ++term) {
    for (Index f = 0; f < all.rows(); ++f)
      all(f, term) = coefficients(f, term / signs.rows()) * signs(term % signs.rows(), f % signs.cols());
  }
  return all;
}

}  // namespace

std::vector<Power> powers_up_to(int time_degree, Index parameters, int parameter_degree) {
  std::vector<Power> powers;
  for (int n = 0; n <= time_degree; ++n) powers.push_back({n});
  for (Index p = 1; p <= parameters; ++p) {
    for (Power power : std::vector(powers)) {
      // High powers of one variable go only with low powers of the others.
      const double room = (parameter_degree + 1.0) * (1.0 - power[0] / (time_degree + 1.0));
      for (power[p] = 1; total_degree(power) - power[0] < room - 1e-9; ++power[p]) powers.push_back(power);
    }
  }
  std::ranges::stable_sort(powers, {}, total_degree);
  return powers;
}

double value_of(const Power& power, double reduced_time, const Setting& setting) {
  double value = 1.0;
  for (int n = 0; n < power[0]; ++n) value *= reduced_time;
  for (Index p = 0; p < max_parameters; ++p) {
    for (int n = 0; n < power[p + 1]; ++n) value *= setting[p];
  }
  return value;
}

Matrix fit_polynomial(const Matrix& products, const Matrix& values) {
  // Gram and Schmidt's method, twice over for accuracy. A power that the rows can't tell from lower
  // ones gets no weight.
  Matrix orthonormal = products;
  Matrix mixing = Matrix::Identity(products.cols(), products.cols());
  for (Index n = 0; n < products.cols(); ++n) {
    for (Index pass = 0; pass < 2 * n; ++pass) {
      const double overlap = orthonormal.col(pass % n).dot(orthonormal.col(n));
      orthonormal.col(n) -= overlap * orthonormal.col(pass % n);
      mixing.col(n) -= overlap * mixing.col(pass % n);
    }
    const double norm = orthonormal.col(n).norm();
    const double factor = norm > 1e-8 ? 1.0 / norm : 0.0;
    orthonormal.col(n) *= factor;
    mixing.col(n) *= factor;
  }
  return mixing * (orthonormal.transpose() * values);
}

Vector Basis::variables_at(const Probe& probe) const {
  Vector z(variables());
  for (Index i = 0; i < dimensions; ++i) {
    z[i] = 0.5 * (probe.from[i] + probe.to[i]);
    if (variables() > dimensions) z[dimensions + i] = probe.to[i] - probe.from[i];
  }
  return (z - centre).cwiseQuotient(scale);
}

Vector Basis::powers_at(const Probe& probe) const {
  Vector values(powers.size());
  for (Index n = 0; n < values.size(); ++n)
    values[n] = value_of(powers[n], reduced(beta, probe.beta), probe.setting);
  return values;
}

Matrix Basis::monomial_signs() const {
  Matrix signs = Matrix::Ones(images.cols(), monomials());
  Index next = 1 + variables();
  for (Index i = 0; i < variables(); ++i) {
    signs.col(1 + i) = images.row(i);
    for (Index j = i; j < variables(); ++j) signs.col(next++) = images.row(i).cwiseProduct(images.row(j));
  }
  return signs;
}

GaussianSum::GaussianSum(Basis features, bool has_phase)
    : basis(std::move(features)),
      is_complex(has_phase),
      level(Vector::Zero(std::ssize(basis.powers))),
      shared(ComplexVector::Zero(basis.features())),
      own(basis.own_features(), 0) {}

ComplexVector GaussianSum::relative(std::span<const Probe> probes) const {
  ComplexVector values(probes.size());
  TermEvaluator evaluator(*this);
  FeatureRows rows;
  for (std::size_t first = 0; first < probes.size(); first += probe_tile) {
    const std::size_t count = std::min(probe_tile, probes.size() - first);
    rows.fill(basis, probes.subspan(first, count));
    evaluator.run(rows);
    for (std::size_t c = 0; c < count; ++c)
      values[static_cast<Index>(first + c)] = {evaluator.total(0)[c], evaluator.total(1)[c]};
  }
  return values;
}

void GaussianSum::find_peak(std::span<const Probe> sites, const std::vector<Setting>& settings) {
  const Index times = basis.beta.high > basis.beta.low ? 15 : 1;
  Matrix products(times * std::ssize(settings), level.size());
  Vector peaks(products.rows());
  std::vector<Probe> probes(sites.begin(), sites.end());
  for (Index row = 0; row < products.rows(); ++row) {
    const double node = std::cos(std::numbers::pi * static_cast<double>(row % times) / 14.0);
    for (Probe& probe : probes) {
      probe.beta = middle(basis.beta) + half_width(basis.beta) * node;
      probe.setting = settings[row / times];
    }
    products.row(row) = basis.powers_at(probes[0]);
    peaks[row] = 0.5 * std::log(relative(probes).cwiseAbs2().maxCoeff());
  }
  if (!peaks.allFinite()) return;
  const Vector change = fit_polynomial(products, peaks);
  level += change;
  for (Index n = 0; n < level.size(); ++n) shared[n * basis.monomials()] -= change[n];
}

void FeatureRows::fill(const Basis& basis, std::span<const Probe> probes) {
  const std::size_t columns = round_up(probes.size(), column_block);
  const auto variables = static_cast<std::size_t>(basis.variables());
  monomials_.reshape(basis.monomials(), columns);
  reduced_.reshape(Power().size(), columns);
  powers_.reshape(basis.powers.size(), columns);
  features_.reshape(basis.features(), columns);

  std::fill_n(monomials_[0], columns, 1.0);
  for (Index v = 0; v < basis.variables(); ++v) {
    const Index i = v % basis.dimensions;
    const double of_to = (v < basis.dimensions ? 0.5 : 1.0) / basis.scale[v];
    const double of_from = v < basis.dimensions ? of_to : -of_to;
    const double offset = basis.centre[v] / basis.scale[v];
    double* row = monomials_[1 + v];
    for (const Probe& probe : probes) *row++ = of_from * probe.from[i] + of_to * probe.to[i] - offset;
  }
  for (std::size_t i = 0, next = 1 + variables; i < variables; next += variables - i, ++i) {
    const Rows<const double> from_here = monomials_.view().from_row(1 + i);
    multiply_rows({from_here, 1, from_here, variables - i, monomials_.view().from_row(next), columns});
  }

  const double mean_time = middle(basis.beta);
  const double per_time = basis.beta.high > basis.beta.low ? 1.0 / half_width(basis.beta) : 0.0;
  for (std::size_t c = 0; c < probes.size(); ++c) {
    reduced_[0][c] = (probes[c].beta - mean_time) * per_time;
    for (Index p = 0; p < max_parameters; ++p) reduced_[1 + p][c] = probes[c].setting[p];
  }
  for (std::size_t n = 0; n < basis.powers.size(); ++n) {
    const Rows<double> row = powers_.view().from_row(n);
    Rows<const double> so_far = monomials_.view();
    for (std::size_t v = 0; v < Power().size(); ++v) {
      for (int factor = 0; factor < basis.powers[n][v]; ++factor, so_far = row)
        multiply_rows({so_far, 1, reduced_.view().from_row(v), 1, row, columns});
    }
    if (so_far.data != row.data) std::fill_n(row.data, columns, 1.0);
  }
  multiply_rows(
      {powers_.view(), powers_.rows(), monomials_.view(), monomials_.rows(), features_.view(), columns});
}

TermEvaluator::TermEvaluator(const GaussianSum& sum) : sum_(sum) {
  const Matrix signs = sum.basis.monomial_signs();
  own_weights_[0] = with_images(sum.own.real(), signs);
  shared_weights_[0] = with_images(sum.shared.real(), signs);
  if (!sum.is_complex) return;
  own_weights_[1] = with_images(sum.own.imag(), signs);
  shared_weights_[1] = with_images(sum.shared.imag(), signs);
}

void TermEvaluator::run(const FeatureRows& rows) {
  const Buffer<double>& features = rows.features();
  const std::size_t columns = features.columns();
  total_.reshape(2, columns);
  if (sum_.neurons() == 0) return;
  TermPass pass{.signs = sum_.signs.data(),
                .neurons = static_cast<std::size_t>(sum_.neurons()),
                .images = static_cast<std::size_t>(sum_.basis.images.cols()),
                .columns = columns,
                .sum = {total_[0], total_[1]}};
  for (std::size_t plane = 0; plane < (sum_.is_complex ? 2 : 1); ++plane) {
    terms_[plane].reshape(own_weights_[plane].cols(), columns);
    shared_[plane].reshape(pass.images, columns);
    pass.terms[plane] = terms_[plane].view();
    pass.shared[plane] = shared_[plane].view();
    multiply(
        DenseProduct<double>{by_columns(own_weights_[plane]), features.view(), pass.terms[plane], columns});
    multiply(DenseProduct<double>{by_columns(shared_weights_[plane]), features.view(), shared_[plane].view(),
                                  columns});
  }
  exponentiate_terms(pass);
}

int degree_for(const Interval& beta, double error) {
  if (!(beta.high > beta.low)) return 0;
  // The series of 1 / time converges by this factor with each degree.
  const double distance = middle(beta) / half_width(beta);
  const double convergence = distance + std::sqrt(square(distance) - 1.0);
  return static_cast<int>(std::clamp(std::ceil(std::log(1.0 / error) / std::log(convergence)), 2.0, 12.0));
}

std::vector<Interval> time_windows(const Interval& beta) {
  const double octaves = std::log2(beta.high) - std::log2(beta.low);
  const int count = std::max(1, static_cast<int>(std::ceil(octaves - 1e-9)));
  std::vector<Interval> windows;
  for (int n = 1; n <= count; ++n) {
    const double low = windows.empty() ? beta.low : windows.back().high;
    windows.push_back({low, n == count ? beta.high : low * std::exp2(octaves / count)});
  }
  return windows;
}

}  // namespace pathsum::expansion
