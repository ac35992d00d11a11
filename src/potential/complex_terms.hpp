#pragma once

#include <optional>
#include <string_view>

#include "potential/graph.hpp"

namespace pathsum {

struct ComplexTerm {
  Term re;
  Term im;

  [[nodiscard]] bool is_real() const { return im.is_zero(); }
  [[nodiscard]] bool is_real_constant() const { return is_real() && re.is_constant(); }
};

/// Lowers complex arithmetic to a real graph. A real argument costs nothing extra and stays real,
/// so the root or logarithm of a negative real is undefined.
class ComplexAlgebra {
 public:
  explicit ComplexAlgebra(Graph& graph) : graph_(graph) {}

  static ComplexTerm scaled(ComplexTerm z, double factor);
  ComplexTerm add(ComplexTerm a, ComplexTerm b);
  ComplexTerm multiply(ComplexTerm a, ComplexTerm b);
  ComplexTerm divide(ComplexTerm a, ComplexTerm b);
  ComplexTerm power(ComplexTerm base, ComplexTerm exponent);
  /// Unset if the function has no complex extension here.
  std::optional<ComplexTerm> apply(Op op, ComplexTerm z);
  ComplexTerm tan(ComplexTerm z);

 private:
  static ComplexTerm times_i(ComplexTerm z) { return {Graph::scaled(z.im, -1.0), z.re}; }
  Term norm(ComplexTerm z);
  ComplexTerm exp(ComplexTerm z);
  ComplexTerm log(ComplexTerm z);
  ComplexTerm sinh(ComplexTerm z);
  ComplexTerm cosh(ComplexTerm z);
  ComplexTerm tanh(ComplexTerm z);
  ComplexTerm whole_power(ComplexTerm base, long exponent);

  Graph& graph_;
};

}  // namespace pathsum
