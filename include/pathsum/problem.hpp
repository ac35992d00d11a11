#pragma once

#include <complex>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace pathsum {

/// Bad input, or a quantity that does not exist. The message is one sentence that names the cause.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

struct Interval {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// Values for the names in a formula.
using Parameters = std::map<std::string, std::complex<double>>;

/// A curve in one coordinate, in any order; a smooth spline joins the points.
struct Curve {
  std::vector<double> x;
  std::vector<double> value;
};

/// A potential in the user's own code. It is given many points at once, point after point.
struct Callback {
  std::size_t dimensions = 1;
  /// Writes V for each point.
  std::function<void(std::span<const double> points, std::span<double> values)> value;
  /// Writes the gradient, laid out as the points are. Empty: differences of `value` are used.
  std::function<void(std::span<const double> points, std::span<double> gradients)> gradient;
  /// If not, it is only ever called on the thread that started the run.
  bool is_thread_safe = false;
};

class Regressor;

/// H = sum_i p_i^2 / 2 m_i + V(x). A list holds one entry per coordinate, or one for all.
/// V is exactly one of `potential`, `table`, `surface` and `callback`.
struct Problem {
  /// V as a formula: see docs/formulas.md.
  std::string potential;
  Parameters parameters;
  std::vector<double> mass{1.0};
  /// Must stay 1 if `units` is set.
  double hbar = 1.0;
  /// Hard walls. Empty for none.
  std::vector<Interval> domain;
  /// "ENERGY" or "ENERGY,LENGTH,MASS", for input and output alike: see docs/cli.md. Empty for none.
  std::string units;

  std::optional<Curve> table;
  std::shared_ptr<const Regressor> surface;  ///< From `fit`, with is_surface set.
  std::optional<Callback> callback;
};

/// Where to evaluate K(to, from; time) = <to| exp(-time H / hbar) |from>.
struct KernelPoint {
  std::vector<double> from;
  std::vector<double> to;
  double time = 0.0;
};

/// The value of a formula without coordinates, such as "pi/2".
std::complex<double> evaluate_constant(const std::string& formula, const Parameters& parameters = {});

}  // namespace pathsum
