#pragma once

#include <vector>

#include "generator/stratum.hpp"
#include "pathsum/result.hpp"
#include "stats/tally.hpp"

namespace pathsum {

/// An error bar on a logarithm means something only while it is small.
inline constexpr double loosest_statistical_error = 0.07;
/// Fewer paths than this must not make up the weights' variance.
inline constexpr double min_tail_count = 8.0;

/// Turns tiles of paths into weighted sums, and tallies of those into results.
class Measurement {
 public:
  Measurement(const Study& study, const Question& question, const Strata& strata);

  /// The sums that every tile gives.
  enum Basic : std::uint8_t { weight, half_ratio, quarter_ratio, basic_count };

  struct Tile {
    WeightedSums basic;
    WeightedSums details;  ///< Energies, observables and histograms; only if asked for.
    double log_weight_sum = 0.0;
    double log_weight_squares = 0.0;
    double undefined_paths = 0.0;
  };

  /// `weights`, if given, gets each path's weight on the scale of the sums.
  static WeightedSums basic_sums(const Sampler& sampler, ComplexVector* weights = nullptr);

  [[nodiscard]] Tile measure(const Sampler& sampler, bool with_details) const;

  /// The statistical errors of beta * energy and of the heat capacity.
  [[nodiscard]] std::array<double, 2> energy_errors(const std::vector<const Tally*>& details) const;

  /// `slicing` is the size of ln Z's slicing error before its correction.
  void add_details(const std::vector<const Tally*>& details, double slicing, Result& result) const;

 private:
  enum Detail : std::uint8_t { slope = 1, slope_squared, curvature, potential, first_observable };

  [[nodiscard]] Index first_cell() const { return first_observable + 2 * std::ssize(study_.observables); }
  [[nodiscard]] ComplexVector derived(const ComplexVector& means) const;
  void add_energies(const Sampler& sampler, const ComplexVector& weights, ComplexVector& sums) const;
  void add_positions(const Sampler& sampler, const ComplexVector& weights, ComplexVector& sums) const;

  const Study& study_;
  const Question& question_;
  double energy_origin_;  ///< Energies are summed from here, so that an offset costs no digits.
  double turns_;          ///< How many periods of oscillation a path lasts, roughly.
  Index cells_;
  Vector low_;
  Vector cell_width_;
};

}  // namespace pathsum
