#pragma once

// What the grid's three questions share: filling in a GridAnswer, and reading Results from the last two.

#include <optional>
#include <vector>

#include "grid/refinement.hpp"
#include "pathsum/result.hpp"

namespace pathsum::grid {

/// Levels are left out whose weight is below exp(-this).
inline constexpr double negligible_exponent = 40.0;

std::vector<Index> first_indices(Index count, Index stride = 1);

GridAnswer blank_answer(const Mesh& mesh, Index values, Index questions, double operations);

/// A share that is lost lies far out, where energies and observables are about this many times their means.
double tail_factor(double share);

/// A weighted sum of levels.
struct Mixture {
  ComplexVector weights;
  double doubt = 0.0;  ///< As a share of it, like the rounding.
  double rounding = 0.0;
};

/// Fills in one question's density, and its observables from `first` on.
void mix_positions(const Profiles& levels, const Mixture& mixture, Index question, Index first,
                   GridAnswer& answer);

/// The doubts foresee the error of an observable only if it is smooth.
void add_smooth_observables(const Study& study, Index first, Refinement& refinement);

class Reader {
 public:
  Reader(const Study& study, const Refined& refined) : study_(study), refined_(refined) {}

  [[nodiscard]] Result blank() const;
  [[nodiscard]] Estimate number(Index i) const;
  [[nodiscard]] Estimate logarithm(Index i) const;
  /// The density of one question, and the observables whose values start at `first`.
  void add_position_results(Index question, Index first, Result& result) const;

 private:
  [[nodiscard]] bool is_complex() const { return study_.system.traits().is_complex; }
  [[nodiscard]] Density density(Index question, Index a) const;

  const Study& study_;
  const Refined& refined_;
};

using Leading = std::optional<Estimate> Result::*;

bool meets(const Study& study, const std::optional<Result>& result, Leading field);
void keep_better(std::optional<Result> found, Leading field, std::optional<Result>& kept);

}  // namespace pathsum::grid
