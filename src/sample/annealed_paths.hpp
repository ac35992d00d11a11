#pragma once

#include "generator/guide.hpp"
#include "path/population.hpp"
#include "path/weighted_paths.hpp"

namespace pathsum {

/// What the law from which an annealing starts has to cover.
enum class Cover : std::uint8_t {
  guide,      ///< Twice the variance of a guide's paths.
  everything  ///< That, the wells, and wherever else a classical particle would be at twice the temperature.
};

/// Along the columns of `axes`.
StartLaw covering_law(const Study& study, const Guide& guide, const Matrix& axes, double beta, Cover cover);

/// The narrowest tile whose calls of V are long enough to be efficient.
std::size_t population_width(const System& system, Index slices);

struct AnnealingEffort {
  double paths = 0.0;       ///< As many are drawn,
  double operations = 0.0;  ///< unless that costs more than this. Two tiles always are.
  int moves = 1;            ///< At each stage.
};

/// Paths that no generator drew.
struct AnnealedPaths {
  WeightedPaths paths;        ///< The weights add up to 1. There are no tiles if the run was stopped.
  double log_integral = 0.0;  ///< As the annealing alone estimates it.
  /// Whether the paths were free to go anywhere. Then their shares mean more than their rough integral.
  bool stands_for_all = false;
  double stages = 0.0;
  double operations = 0.0;
};

/// Numbers in one path. A population of larger ones takes over 50 MB.
inline constexpr Index largest_annealed_path = 30'000;

/// Anneals tiles of paths, each by a schedule of its own.
class PathAnnealing {
 public:
  /// The guide gives only the axes and a least width.
  PathAnnealing(const Study& study, const Guide& guide, const Boundary& boundary, Index slices,
                Cover cover = Cover::everything);

  [[nodiscard]] AnnealedPaths from_cover(const AnnealingEffort& effort, const RandomKey& key) const;
  /// One tile from each well's own harmonic law.
  [[nodiscard]] AnnealedPaths from_wells(const std::vector<Well>& wells, int moves,
                                         const RandomKey& key) const;

  [[nodiscard]] double beta() const { return action_.boundary().beta; }

 private:
  struct Notes {
    Eigen::ArrayXd log_weights;
    double stages = 0.0;
    double gradients = 0.0;
  };

  /// Adds a tile for each start.
  void extend(const std::vector<StartLaw>& starts, int moves, const RandomKey& key,
              std::vector<PathTile>& tiles, std::vector<Notes>& notes) const;
  static Eigen::ArrayXd log_integrals_of(const std::vector<Notes>& notes);
  [[nodiscard]] AnnealedPaths weighed(std::vector<PathTile> tiles, const std::vector<Notes>& notes,
                                      const Eigen::ArrayXd& shares) const;

  Executor& executor_;
  Matrix axes_;
  StartLaw cover_;
  Action action_;
  std::size_t width_;
};

}  // namespace pathsum
