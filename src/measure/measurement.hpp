#pragma once

#include <vector>

#include "generator/question.hpp"
#include "generator/sampler.hpp"
#include "measure/frame.hpp"
#include "pathsum/result.hpp"
#include "stats/tally.hpp"

namespace pathsum {

/// The sums over one tile of paths.
struct TileSums {
  WeightedSums basic;
  WeightedSums halvings;     ///< What Midpoints found, if it looked.
  WeightedSums details;      ///< Energies, observables and histograms, if they were asked for.
  double log_weights = 0.0;  ///< From the frame's energy, as are their squares.
  double log_weight_squares = 0.0;
  double undefined_paths = 0.0;

  void add(const TileSums& other);
};

/// Which sums a tile is to give beside the basic ones.
struct TileOrder {
  RandomKey key;
  bool with_details = false;
  bool with_halvings = false;
};

/// What is systematically wrong with the paths.
struct Flaws {
  double slicing = 0.0;     ///< The size of the logarithm's slicing error before its correction.
  double unresolved = 0.0;  ///< A share of the weight that may be missing.
};

/// Turns tiles of paths into weighted sums, and tallies of those into results.
class Measurement {
 public:
  Measurement(const Study& study, Question question, Frame frame);

  /// The sums that every tile gives.
  enum Basic : std::uint8_t { weight, half_ratio, quarter_ratio, basic_count };

  [[nodiscard]] const Question& question() const { return question_; }
  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] Ledger::Extras extras_for(const TileOrder& order) const {
    return {.energy = order.with_details && question_.wants_energy, .midpoints = order.with_halvings};
  }

  /// Of the paths that the sampler last drew or followed, with these weights and their own phases.
  [[nodiscard]] TileSums measure(const Sampler& sampler, const Eigen::ArrayXd& log_weights,
                                 const TileOrder& order) const;

  /// The statistical errors of beta * energy and of the heat capacity.
  [[nodiscard]] std::array<double, 2> energy_errors(const std::vector<const Tally*>& details) const;

  void add_details(const std::vector<const Tally*>& details, const Flaws& flaws, Result& result) const;

 private:
  enum Detail : std::uint8_t { slope = 1, slope_squared, curvature, potential, first_observable };
  /// An observable's sums: its value, its square, and its product with itself half a path later.
  enum Moment : std::uint8_t { value, squared, lagged, moment_count };

  [[nodiscard]] Index first_cell() const {
    return first_observable + moment_count * std::ssize(study_.observables);
  }
  [[nodiscard]] ComplexVector derived(const ComplexVector& means) const;
  void add_energies(const Sampler& sampler, const ComplexVector& weights, ComplexVector& sums) const;
  void add_positions(const Sampler& sampler, const ComplexVector& weights, ComplexVector& sums) const;
  void report_energies(const Jackknifed& found, const Flaws& flaws, Result& result) const;
  void report_positions(const Jackknifed& found, const Flaws& flaws, double rarest, Result& result) const;

  const Study& study_;
  Question question_;
  Frame frame_;
  Index cells_;
  Vector cell_width_;
};

}  // namespace pathsum
