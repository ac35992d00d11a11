#include "expansion/closed_form.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "stats/estimates.hpp"

namespace pathsum::expansion {
namespace {

/// The points of one window, gathered until they fill a tile.
class Queue {
 public:
  explicit Queue(const GaussianSum& sum) : sum_(sum), evaluator_(sum) {}

  /// Returns whether it is full.
  bool push(const PointList& points, std::size_t point) {
    Probe& probe = probes_[size_];
    const Index d = sum_.basis.dimensions;
    for (Index i = 0; i < d; ++i) {
      probe.from[i] = points.from[point * d + i];
      probe.to[i] = points.to[point * d + i];
    }
    probe.beta = points.beta[point];
    probe.setting = points.setting;
    points_[size_] = point;
    return ++size_ == probe_tile;
  }

  void flush(std::span<double> real, std::span<double> imag) {
    if (size_ == 0) return;
    rows_.fill(sum_.basis, std::span(probes_).first(size_));
    evaluator_.run(rows_);
    evaluator_.restore_peak(rows_);
    for (std::size_t c = 0; c < size_; ++c) real[points_[c]] = evaluator_.total(0)[c];
    for (std::size_t c = 0; c < size_ && !imag.empty(); ++c) imag[points_[c]] = evaluator_.total(1)[c];
    size_ = 0;
  }

 private:
  const GaussianSum& sum_;
  TermEvaluator evaluator_;
  FeatureRows rows_;
  std::array<Probe, probe_tile> probes_;
  std::array<std::size_t, probe_tile> points_{};
  std::size_t size_ = 0;
};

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

/// One term's exponent, with a row per monomial and a column per power of the reduced time.
ComplexMatrix exponent_of(const GaussianSum& sum, Index neuron, const Vector& signs, const Setting& setting,
                          int degree) {
  const Basis& basis = sum.basis;
  ComplexVector all = sum.shared;
  all.head(basis.own_features()) += sum.own.col(neuron);
  ComplexMatrix exponent = ComplexMatrix::Zero(basis.monomials(), degree + 1);
  for (Index n = 0; n < sum.level.size(); ++n) {
    ComplexVector part = all.segment(n * basis.monomials(), basis.monomials()).cwiseProduct(signs);
    part[0] += sum.level[n];
    exponent.col(basis.powers[n][0]) += value_of(basis.powers[n], 1.0, setting) * unscaled(part, basis);
  }
  return exponent;
}

}  // namespace

std::size_t window_of(const Windows& windows, double beta) {
  std::size_t window = 0;
  while (window + 1 < windows.size() && beta > windows[window].basis.beta.high) ++window;
  return window;
}

void evaluate(const Windows& windows, const PointList& points, std::size_t first, std::size_t last,
              std::span<double> real, std::span<double> imag) {
  std::vector<Queue> queues(windows.begin(), windows.end());
  for (std::size_t point = first; point < last; ++point) {
    Queue& queue = queues[window_of(windows, points.beta[point])];
    if (queue.push(points, point)) queue.flush(real, imag);
  }
  for (Queue& queue : queues) queue.flush(real, imag);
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
  for (const GaussianSum& sum : windows) {
    for (const Power& power : sum.basis.powers) degree = std::max(degree, power[0]);
  }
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
      const ComplexMatrix exponent =
          exponent_of(sum, neuron, signs.row(term % signs.rows()), setting, degree);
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
