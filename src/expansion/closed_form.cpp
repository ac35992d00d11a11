#include "expansion/closed_form.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <utility>

#include "expansion/fast_form.hpp"
#include "stats/estimates.hpp"

namespace pathsum::expansion {
namespace {

int time_degree(const Basis& basis) {
  return std::ranges::max(basis.powers, {}, [](const Power& power) { return power[0]; })[0];
}

/// One neuron's exponent at a setting, with a row per monomial and a column per power of the reduced time.
ComplexMatrix exponent_of(const GaussianSum& sum, Index neuron, const Setting& setting, int degree) {
  const Basis& basis = sum.basis;
  ComplexVector all = sum.shared;
  all.head(basis.own_features()) += sum.own.col(neuron);
  ComplexMatrix exponent = ComplexMatrix::Zero(basis.monomials(), degree + 1);
  for (Index n = 0; n < std::ssize(basis.powers); ++n) {
    exponent.col(basis.powers[n][0]) +=
        value_of(basis.powers[n], 1.0, setting) * all.segment(n * basis.monomials(), basis.monomials());
  }
  return exponent;
}

Vector level_of(const GaussianSum& sum, const Setting& setting, int degree) {
  Vector level = Vector::Zero(degree + 1);
  for (Index n = 0; n < sum.level.size(); ++n)
    level[sum.basis.powers[n][0]] += value_of(sum.basis.powers[n], 1.0, setting) * sum.level[n];
  return level;
}

FastForm fast_form(const GaussianSum& sum, const Setting& setting) {
  const Basis& basis = sum.basis;
  const int degree = time_degree(basis);
  const Vector level = level_of(sum, setting, degree).reverse();
  FastForm form{.degree = static_cast<std::size_t>(degree),
                .images = static_cast<std::size_t>(basis.images.cols()),
                .signs = {sum.signs.begin(), sum.signs.end()},
                .level = {level.begin(), level.end()}};
  std::vector<ComplexMatrix> exponents;
  exponents.reserve(sum.signs.size());
  for (Index k = 0; k < sum.neurons(); ++k) exponents.push_back(exponent_of(sum, k, setting, degree));
  std::vector<Index> used;
  const auto factors = static_cast<std::size_t>(1 + basis.variables());
  for (std::size_t left = 0, m = 0; left < factors; ++left) {
    for (std::size_t right = left; right < factors; ++right, ++m) {
      const auto uses = [&](const ComplexMatrix& exponent) { return !exponent.row(m).isZero(0.0); };
      if (m > 0 && std::ranges::none_of(exponents, uses)) continue;
      used.push_back(static_cast<Index>(m));
      form.monomials.push_back({left, right});
    }
  }
  for (const ComplexMatrix& exponent : exponents) {
    for (const Index m : used) {
      for (Index n = degree; n >= 0; --n) {
        form.coefficients[0].push_back(std::numbers::log2e * exponent(m, n).real());
        if (sum.is_complex) form.coefficients[1].push_back(exponent(m, n).imag());
      }
    }
  }
  const Matrix signs = basis.monomial_signs();
  for (Index image = 0; image < signs.rows(); ++image) {
    for (const Index m : used) form.image_signs.push_back(signs(image, m));
  }
  return form;
}

/// The points of one window, gathered until they fill a tile.
template <std::size_t Dimensions>
class Queue {
 public:
  Queue(const Basis& basis, const FastForm& form)
      : form_(&form),
        mean_time_(middle(basis.beta)),
        per_time_(basis.beta.high > basis.beta.low ? 1.0 / half_width(basis.beta) : 0.0) {
    tile_.factors[0].fill(1.0);
    for (std::size_t v = 0; v < 2 * Dimensions; ++v) {
      per_scale_[v] = (v < Dimensions ? 0.5 : 1.0) / basis.scale[v];
      offset_[v] = basis.centre[v] / basis.scale[v];
    }
  }

  /// Returns whether it is full.
  bool push(const PointList& points, std::size_t point) {
    const std::size_t c = size_++;
    for (std::size_t i = 0, v = Dimensions; i < Dimensions; ++i, ++v) {
      const double from = points.from[point * Dimensions + i];
      const double to = points.to[point * Dimensions + i];
      tile_.factors[1 + i][c] = (to + from) * per_scale_[i] - offset_[i];
      tile_.factors[1 + v][c] = (to - from) * per_scale_[v] - offset_[v];
    }
    tile_.time[c] = (points.beta[point] - mean_time_) * per_time_;
    points_[c] = point;
    return c + 1 == column_block;
  }

  void flush(std::span<double> real, std::span<double> imag) {
    const std::size_t size = std::exchange(size_, 0);
    if (size > 0) evaluate_tile(*form_, tile_);
    for (std::size_t c = 0; c < size; ++c) real[points_[c]] = tile_.kernel[0][c];
    for (std::size_t c = 0; c < size && !imag.empty(); ++c) imag[points_[c]] = tile_.kernel[1][c];
  }

 private:
  FastTile tile_;
  const FastForm* form_;
  double mean_time_;
  double per_time_;
  std::array<double, 2 * Dimensions> per_scale_{};
  std::array<double, 2 * Dimensions> offset_{};
  std::array<std::size_t, column_block> points_{};
  std::size_t size_ = 0;
};

template <std::size_t Dimensions>
void evaluate_range(const Windows& windows, const std::vector<FastForm>& forms, const PointList& points,
                    std::size_t first, std::size_t last, std::span<double> real, std::span<double> imag) {
  std::vector<Queue<Dimensions>> queues;
  std::vector<double> borders;
  for (std::size_t w = 0; w < windows.size(); ++w) {
    queues.emplace_back(windows[w].basis, forms[w]);
    if (w + 1 < windows.size()) borders.push_back(windows[w].basis.beta.high);
  }
  for (std::size_t point = first; point < last; ++point) {
    // Counted without a branch, which random times would defeat.
    std::size_t window = 0;
    for (const double border : borders) window += points.beta[point] > border ? 1 : 0;
    if (queues[window].push(points, point)) queues[window].flush(real, imag);
  }
  for (Queue<Dimensions>& queue : queues) queue.flush(real, imag);
}

/// Coefficients of the monomials of (z - centre) / scale, as those of the monomials of z.
ComplexVector unscaled(const ComplexVector& coefficients, const Basis& basis) {
  ComplexVector plain = ComplexVector::Zero(coefficients.size());
  plain[0] = coefficients[0];
  Index next = 1 + basis.variables();
  for (Index i = 0; i < basis.variables(); ++i) {
    plain[1 + i] += coefficients[1 + i] / basis.scale[i];
    plain[0] -= coefficients[1 + i] * basis.centre[i] / basis.scale[i];
    for (Index j = i; j < basis.variables(); ++j, ++next) {
      plain[next] = coefficients[next] / (basis.scale[i] * basis.scale[j]);
      plain[1 + i] -= plain[next] * basis.centre[j];
      plain[1 + j] -= plain[next] * basis.centre[i];
      plain[0] += plain[next] * basis.centre[i] * basis.centre[j];
    }
  }
  return plain;
}

std::vector<std::string> monomial_names(const Basis& basis) {
  std::vector<std::string> names{"1"};
  for (Index v = 0; v < basis.variables(); ++v) {
    names.push_back((v < basis.dimensions ? "m" : "d") +
                    (basis.dimensions == 1 ? "" : std::to_string(v % basis.dimensions + 1)));
  }
  for (Index i = 1; i <= basis.variables(); ++i) {
    for (Index j = i; j <= basis.variables(); ++j) names.push_back(names[i] + "*" + names[j]);
  }
  return names;
}

}  // namespace

std::size_t window_of(const Windows& windows, double beta) {
  std::size_t window = 0;
  while (window + 1 < windows.size() && beta > windows[window].basis.beta.high) ++window;
  return window;
}

void evaluate(const Windows& windows, const PointList& points, std::span<double> real, std::span<double> imag,
              const Options& options) {
  constexpr std::size_t share = 16'384;
  constexpr std::array by_dimensions{evaluate_range<1>, evaluate_range<2>, evaluate_range<3>};
  std::vector<FastForm> forms;
  for (const GaussianSum& sum : windows) forms.push_back(fast_form(sum, points.setting));
  const std::size_t count = points.beta.size();
  const auto run = [&](std::size_t tile, std::size_t) {
    by_dimensions[windows[0].basis.dimensions - 1](windows, forms, points, tile * share,
                                                   std::min((tile + 1) * share, count), real, imag);
  };
  if (count <= share) {
    run(0, 0);
  } else {
    Executor(options).for_each((count + share - 1) / share, run);
  }
}

Result kernel_result(Complex relative, double error, double log_scale, bool is_complex) {
  constexpr double largest_exponent = 690.0;
  Result result{.method = Method::expansion};
  const double size = is_complex ? std::abs(relative) : relative.real();
  if (size > 2.0 * error)
    result.log_kernel = make_logarithm(std::log(relative) + log_scale, is_complex, 0.0, error / size);
  const double scale = std::exp(log_scale);
  if (std::abs(log_scale) < largest_exponent)
    result.kernel = make_estimate(relative * scale, is_complex, 0.0, error * scale);
  if (!result.kernel && !result.log_kernel) {
    result.status = Status::unreliable;
    result.warnings.emplace_back(
        "K is lost in the expansion's error here, and a double can't hold that error; use the generator.");
  }
  return result;
}

std::string gaussian_table(const Windows& windows, const Setting& setting) {
  int degree = 0;
  for (const GaussianSum& sum : windows) degree = std::max(degree, time_degree(sum.basis));
  const bool is_complex = windows[0].is_complex;
  std::string text = "beta_low,beta_high,sign";
  for (int n = 0; n <= degree; ++n) {
    for (const std::string& monomial : monomial_names(windows[0].basis)) {
      text += fmt::format(",{}*s^{}", monomial, n);
      if (is_complex) text += fmt::format(",{}*s^{}_imag", monomial, n);
    }
  }
  for (const GaussianSum& sum : windows) {
    const Matrix signs = sum.basis.monomial_signs();
    for (Index term = 0; term < sum.neurons() * signs.rows(); ++term) {
      const Index neuron = term / signs.rows();
      text += fmt::format("\n{},{},{}", sum.basis.beta.low, sum.basis.beta.high, sum.signs[neuron]);
      ComplexMatrix exponent = exponent_of(sum, neuron, setting, degree);
      exponent.row(0) += level_of(sum, setting, degree).transpose();
      for (Index n = 0; n <= degree; ++n)
        exponent.col(n) =
            unscaled(exponent.col(n).cwiseProduct(signs.row(term % signs.rows()).transpose()), sum.basis);
      for (const Complex value : exponent.reshaped())
        text +=
            is_complex ? fmt::format(",{},{}", value.real(), value.imag()) : fmt::format(",{}", value.real());
    }
  }
  return text + "\n";
}

int Expansion::neurons() const {
  Index count = oscillators ? std::ssize(oscillators->terms) - 1 : 0;
  for (const GaussianSum& sum : windows) count += sum.neurons();
  return static_cast<int>(count);
}

}  // namespace pathsum::expansion
