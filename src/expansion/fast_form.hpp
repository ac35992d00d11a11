#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "lanes/rows.hpp"

namespace pathsum::expansion {

/// One window's closed form at one setting, laid out for evaluation. A neuron's polynomials in time are
/// computed once for all its images, and monomials that no neuron uses are left out.
struct FastForm {
  static constexpr std::size_t max_variables = 6;
  static constexpr std::size_t max_monomials = (max_variables + 1) * (max_variables + 2) / 2;

  /// The two factors of each monomial: 0 stands for 1, and n for variable n - 1.
  std::vector<std::array<std::size_t, 2>> monomials;
  std::size_t degree = 0;
  std::size_t images = 1;
  /// Of the base-2 exponent, [neuron][monomial][power], with the powers falling. The second holds the
  /// phase in radians, and is empty for a real sum.
  std::array<std::vector<double>, 2> coefficients;
  std::vector<double> image_signs;  ///< [image][monomial]
  std::vector<double> signs;
  std::vector<double> level;  ///< Of ln of the peak, with the powers falling.
};

/// One tile of points. The variables' rows come after a row of ones.
struct FastTile {
  using Row = std::array<double, column_block>;

  alignas(64) std::array<Row, 1 + FastForm::max_variables> factors{};
  Row time{};  ///< Reduced.
  std::array<Row, 2> kernel{};
};

void evaluate_tile(const FastForm& form, FastTile& tile);

}  // namespace pathsum::expansion
