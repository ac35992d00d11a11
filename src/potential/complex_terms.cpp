#include "potential/complex_terms.hpp"

#include <cmath>

namespace pathsum {
namespace {

constexpr ComplexTerm one{{1.0}, {}};
constexpr double largest_unrolled_power = 1024;

}  // namespace

ComplexTerm ComplexAlgebra::scaled(ComplexTerm z, double factor) {
  return {Graph::scaled(z.re, factor), Graph::scaled(z.im, factor)};
}

ComplexTerm ComplexAlgebra::add(ComplexTerm a, ComplexTerm b) {
  return {graph_.add(a.re, b.re), graph_.add(a.im, b.im)};
}

ComplexTerm ComplexAlgebra::multiply(ComplexTerm a, ComplexTerm b) {
  const Term real = graph_.multiply(a.re, b.re);
  if (a.is_real() && b.is_real()) return {real, {}};
  const Term cross = graph_.multiply(a.re, b.im);
  return {graph_.subtract(real, graph_.multiply(a.im, b.im)), graph_.add(cross, graph_.multiply(a.im, b.re))};
}

Term ComplexAlgebra::norm(ComplexTerm z) { return multiply(z, {z.re, Graph::scaled(z.im, -1.0)}).re; }

ComplexTerm ComplexAlgebra::divide(ComplexTerm a, ComplexTerm b) {
  if (!b.is_real()) return divide(multiply(a, {b.re, Graph::scaled(b.im, -1.0)}), {norm(b), {}});
  return {graph_.divide(a.re, b.re), a.is_real() ? Term{} : graph_.divide(a.im, b.re)};
}

ComplexTerm ComplexAlgebra::whole_power(ComplexTerm base, long exponent) {
  if (exponent < 0) return whole_power(divide(one, base), -exponent);
  if (exponent == 0) return one;
  const ComplexTerm half = whole_power(base, exponent / 2);
  const ComplexTerm even = multiply(half, half);
  return exponent % 2 == 0 ? even : multiply(even, base);
}

ComplexTerm ComplexAlgebra::power(ComplexTerm base, ComplexTerm exponent) {
  if (exponent.is_real_constant() && !base.is_real_constant()) {
    const double value = exponent.re.scale;
    if (std::abs(value) <= largest_unrolled_power && value == std::round(value)) {
      return whole_power(base, std::lround(value));
    }
    if (base.is_real() && value == 0.5) return {graph_.apply(Op::sqrt, base.re), {}};
  }
  if (base.is_real() && exponent.is_real()) return {graph_.apply(Op::power, base.re, exponent.re), {}};
  return exp(multiply(exponent, log(base)));
}

ComplexTerm ComplexAlgebra::exp(ComplexTerm z) {
  const ComplexTerm phase{graph_.apply(Op::cos, z.im), graph_.apply(Op::sin, z.im)};
  return multiply({graph_.apply(Op::exp, z.re), {}}, phase);
}

ComplexTerm ComplexAlgebra::log(ComplexTerm z) {
  if (z.is_real()) return {graph_.apply(Op::log, z.re), {}};
  return {Graph::scaled(graph_.apply(Op::log, norm(z)), 0.5), graph_.apply(Op::atan2, z.im, z.re)};
}

ComplexTerm ComplexAlgebra::sinh(ComplexTerm z) {
  return scaled(add(exp(z), scaled(exp(scaled(z, -1.0)), -1.0)), 0.5);
}

ComplexTerm ComplexAlgebra::cosh(ComplexTerm z) { return scaled(add(exp(z), exp(scaled(z, -1.0))), 0.5); }

ComplexTerm ComplexAlgebra::tanh(ComplexTerm z) {
  // The addition theorem, which does not overflow far from the origin.
  const ComplexTerm along{graph_.apply(Op::tanh, z.re), {}};
  const ComplexTerm across = times_i(tan({z.im, {}}));
  return divide(add(along, across), add(one, multiply(along, across)));
}

ComplexTerm ComplexAlgebra::tan(ComplexTerm z) {
  if (!z.is_real()) return scaled(times_i(tanh(times_i(z))), -1.0);
  const Term sine = graph_.apply(Op::sin, z.re);
  return {graph_.divide(sine, graph_.apply(Op::cos, z.re)), {}};
}

std::optional<ComplexTerm> ComplexAlgebra::apply(Op op, ComplexTerm z) {
  if (z.is_real()) return ComplexTerm{graph_.apply(op, z.re), {}};
  switch (op) {
    case Op::exp: return exp(z);
    case Op::log: return log(z);
    case Op::sqrt: return exp(scaled(log(z), 0.5));
    case Op::abs: return ComplexTerm{graph_.apply(Op::sqrt, norm(z)), {}};
    case Op::sinh: return sinh(z);
    case Op::cosh: return cosh(z);
    case Op::tanh: return tanh(z);
    case Op::sin: return scaled(times_i(sinh(times_i(z))), -1.0);
    case Op::cos: return cosh(times_i(z));
    case Op::atan: {
      const ComplexTerm below = log(add(one, scaled(times_i(z), -1.0)));
      return scaled(times_i(add(below, scaled(log(add(one, times_i(z))), -1.0))), 0.5);
    }
    default: return std::nullopt;
  }
}

}  // namespace pathsum
