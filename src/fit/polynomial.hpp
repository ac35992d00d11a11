#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "exec/executor.hpp"
#include "lanes/rows.hpp"
#include "linalg/matrix.hpp"

namespace pathsum {

inline constexpr std::size_t max_polynomial_degree = 8;
inline constexpr std::size_t max_polynomial_terms = 4000;

/// The number of monomials up to a total degree.
std::size_t term_count(std::size_t dimensions, std::size_t degree);

/// A polynomial in all monomials up to a total degree, ordered by degree.
class Polynomial {
 public:
  Polynomial() = default;
  Polynomial(std::size_t dimensions, std::size_t degree, std::vector<double> coefficients);

  [[nodiscard]] std::size_t degree() const { return degree_; }
  [[nodiscard]] const std::vector<double>& coefficients() const { return coefficients_; }

  /// Writes one row per monomial for one block of columns.
  void expand(Rows<const double> x, Buffer<double>& monomials) const;
  void evaluate(const Buffer<double>& monomials, double* value) const;
  void differentiate(const Buffer<double>& monomials, Rows<double> gradient) const;

 private:
  /// `count` monomials from `first` on are those from `source` on, times one coordinate.
  struct Run {
    std::size_t first;
    std::size_t source;
    std::size_t count;
    std::size_t axis;
  };

  void set_slopes();

  std::size_t dimensions_ = 0;
  std::size_t degree_ = 0;
  std::vector<Run> runs_;
  std::vector<double> coefficients_;
  std::vector<double> slopes_;  ///< The coefficients of each partial derivative in turn.
};

/// Points of order one, one per column, with their values and weights.
struct WeightedPoints {
  Matrix x;
  Vector values;
  Vector weights;
};

/// Weighted least squares. Without a degree, takes the one with the lowest leave-one-out error. A degree
/// that the points do not determine is lowered.
Polynomial fit_polynomial(const WeightedPoints& points, std::optional<std::size_t> degree,
                          Executor& executor);

}  // namespace pathsum
