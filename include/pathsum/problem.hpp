#pragma once

#include <complex>
#include <limits>
#include <map>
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

/// H = sum_i p_i^2 / 2 m_i + V(x). A list holds one entry per coordinate, or one for all.
struct Problem {
  /// V as a formula: see docs/formulas.md.
  std::string potential;
  Parameters parameters;
  std::vector<double> mass{1.0};
  double hbar = 1.0;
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
