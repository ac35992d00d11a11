#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "generator/measurement.hpp"
#include "generator/slicing.hpp"

namespace pathsum {

/// What one question's training leaves for the next: a network per stratum.
using Lessons = std::vector<std::optional<Proposal>>;

/// Runs one path integral to its tolerance. It chooses the slices, the training and the number of
/// paths by counted work and never by the clock, so a seed always gives the same digits.
class Estimator {
 public:
  Estimator(const Study& study, const Question& question, const Lessons& lessons = {});

  /// The logarithm is in log_z, or in log_kernel for open paths.
  Result run();

  [[nodiscard]] Lessons lessons() const;
  [[nodiscard]] const std::vector<std::unique_ptr<Stratum>>& strata() const { return strata_; }
  /// Each stratum's share of the sum.
  [[nodiscard]] Vector shares() const;

 private:
  /// One stratum's paths so far.
  struct Sums {
    Tally basic;
    Tally details;
    double log_weights = 0.0;
    double log_weight_squares = 0.0;
    double undefined_paths = 0.0;
    std::size_t detailed_tiles = 0;  ///< Up to here, every tile gives details.
  };

  struct Standing : Extrapolated {
    double systematic = 0.0;
    double wanted = 0.0;  ///< The statistical error that the tolerance leaves room for.
    double hoped = 0.0;   ///< The same, if more paths take all the noise out of the slicing error.

    [[nodiscard]] double statistical() const { return std::sqrt(variances.sum()); }
  };

  [[nodiscard]] Index first_slices() const;
  void choose_guides();
  void prepare(bool is_rough);
  void sample(std::size_t stratum, std::size_t tiles);
  /// Starts a stratum afresh if the tiles that it needs could be far wider. Returns whether any was.
  bool widen_tiles(const std::vector<double>& needed);
  [[nodiscard]] Standing assess() const;
  /// Samples until the tolerance is met or out of reach. Returns a larger slice count if one is needed.
  std::optional<Index> sample_to_tolerance(bool is_rough);
  [[nodiscard]] std::optional<Index> finer_slices(const Standing& standing) const;
  [[nodiscard]] std::vector<double> tiles_needed(const Standing& standing) const;
  [[nodiscard]] double details_shortfall() const;
  [[nodiscard]] double tile_operations(std::size_t stratum) const;
  [[nodiscard]] double tail_count() const;
  [[nodiscard]] std::vector<const Tally*> tallies(Tally Sums::* which) const;
  [[nodiscard]] std::string cause_of_miss(const Standing& standing) const;
  void add_diagnostics(const Standing& standing, Result& result) const;
  [[nodiscard]] Result conclude() const;

  const Study& study_;
  Question question_;
  Lessons inherited_;
  Strata layout_;
  Measurement measurement_;
  double pace_;
  Index slices_;
  std::vector<std::unique_ptr<Stratum>> strata_;
  std::vector<SamplerPool> pools_;
  std::vector<Sums> sums_;
  std::vector<Checkmark> convergence_;
  std::uint64_t attempt_ = 0;
  double operations_ = 0.0;
  double detail_operations_ = 0.0;
};

}  // namespace pathsum
