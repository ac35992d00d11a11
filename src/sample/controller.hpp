#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "measure/slicing.hpp"
#include "sample/path_source.hpp"

namespace pathsum {

/// Fewer paths than this must not make up the weights' variance.
inline constexpr double min_tail_count = 8.0;

using Sources = std::vector<std::unique_ptr<PathSource>>;

/// Runs the sources of one integral, on one slice count, to the tolerance of a Measurement's question. It
/// goes by counted work and never by the clock, so a seed always gives the same digits.
class Controller {
 public:
  struct Terms {
    Index slices = 0;
    Index windows = 1;      ///< Those of the samplers.
    Index most_slices = 0;  ///< No more are asked for.
    double rounding = 0.0;  ///< Of the logarithm, from single precision.
    double most_operations = HUGE_VAL;
    bool looks_between_slices = true;
    double pace = 1.0;  ///< See pace_of.
  };

  struct Standing : Extrapolated {
    double systematic = 0.0;
    double wanted = 0.0;  ///< The statistical error that the tolerance leaves room for.
    double hoped = 0.0;   ///< The same, if more paths take all the noise out of the slicing error.

    [[nodiscard]] double statistical() const { return std::sqrt(variances.sum()); }
    [[nodiscard]] double error() const { return std::hypot(statistical(), systematic); }
  };

  enum class Outcome : std::uint8_t {
    met,
    needs_slices,
    uneven,    ///< A few paths carry the variance, or what is left would cost too much.
    exhausted  ///< Stopped, or held up by an error that paths can't lower.
  };

  Controller(const Study& study, Sources sources, Measurement measurement, const Terms& terms,
             const RandomKey& key);

  /// Brings each source to at least so many tiles and paths.
  void draw_at_least(std::size_t tiles, const std::vector<double>& paths);
  /// Gives up once it foresees more than `patience` operations.
  Outcome run(double patience = HUGE_VAL);
  /// Paths that decide when to stop bias their own mean, which adds up over many rough integrals. This lets
  /// those so far decide, and replaces them.
  void run_blind();

  /// A share of the weight that the sources may miss. It counts as a systematic error.
  void allow_for(double unresolved) { unresolved_ = unresolved; }
  [[nodiscard]] double unresolved() const { return unresolved_; }

  /// Whether every source has enough tiles for an error bar.
  [[nodiscard]] bool has_begun() const;
  [[nodiscard]] Standing assess() const;
  /// A larger slice count, if one is needed and allowed.
  [[nodiscard]] std::optional<Index> finer_slices(const Standing& standing) const;
  /// For each source, the paths that it will have drawn in the end.
  [[nodiscard]] Eigen::ArrayXd paths_foreseen(const Standing& standing) const;
  [[nodiscard]] double remaining_operations(const Standing& standing) const;
  [[nodiscard]] double operations() const { return operations_; }
  [[nodiscard]] Eigen::ArrayXd shares() const { return shares_of(tallies(&Sums::basic)); }
  [[nodiscard]] double paths() const;
  /// How many paths carry the variance, and whether they are too few to trust it.
  [[nodiscard]] double tail_count() const;
  [[nodiscard]] bool has_heavy_paths() const { return tail_count() < min_tail_count; }
  /// The same for annealed tiles, of which there must also be enough.
  [[nodiscard]] bool has_heavy_tiles() const;

  /// The logarithm is in log_z, or in log_kernel for open paths.
  [[nodiscard]] Result conclude() const;

 private:
  /// One source's paths so far.
  struct Sums {
    explicit Sums(Tally::Role role) : basic(role), halvings(role), details(role) {}

    Tally basic;
    Tally halvings;
    Tally details;
    double log_weights = 0.0;
    double log_weight_squares = 0.0;
    double undefined_paths = 0.0;
    std::size_t detailed_tiles = 0;  ///< Up to here, every tile gives details.
    std::uint64_t restarts = 0;

    [[nodiscard]] double tiles() const { return static_cast<double>(basic.tiles()); }
  };

  [[nodiscard]] double tolerance() const { return measurement_.question().tolerance; }
  [[nodiscard]] TileOrder order_for(std::size_t source, std::size_t tile) const;
  void draw(std::size_t source, std::size_t tiles);
  void restart(std::size_t source, std::size_t tiles);
  [[nodiscard]] Eigen::ArrayXd tiles_needed(const Standing& standing) const;
  [[nodiscard]] double details_shortfall() const;
  void grow(const Eigen::ArrayXd& needed, double growth, double for_details);
  [[nodiscard]] std::vector<const Tally*> tallies(Tally Sums::* which) const;
  [[nodiscard]] std::string cause_of_miss(const Standing& standing, const Result& result) const;
  void add_diagnostics(const Standing& standing, Result& result) const;

  const Study& study_;
  Sources sources_;
  Measurement measurement_;
  Terms terms_;
  RandomKey key_;
  std::vector<Sums> sums_;
  std::vector<Checkmark> convergence_;
  double unresolved_ = 0.0;
  double operations_ = 0.0;
  double detail_operations_ = 0.0;
};

}  // namespace pathsum
