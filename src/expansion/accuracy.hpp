#pragma once

#include <array>

#include "expansion/path_integrals.hpp"
#include "expansion/scatter.hpp"
#include "pathsum/result.hpp"

namespace pathsum::expansion {

/// A closed form against one fresh estimate, all over the peak.
struct Miss {
  double size = 0.0;  ///< |K| of the closed form.
  double miss = 0.0;
  double statistical = 0.0;
  double systematic = 0.0;
};

std::vector<Miss> compare(const GaussianSum& sum, const std::vector<Sample>& samples);

/// The error of a closed form, over the peak, as measured on estimates that it was not fitted to.
struct Accuracy {
  /// Misses are pooled by the size of K, since they shrink with it. These are the lower ends.
  static constexpr std::array<double, 4> bands{0.3, 0.03, 0.003, 0.0};

  std::array<double, bands.size()> bars{};
  /// The largest miss, with the error of the estimate that showed it.
  Estimate largest;

  Accuracy() = default;
  explicit Accuracy(const std::vector<Miss>& misses);

  /// One standard deviation where |K| over the peak is `size`.
  [[nodiscard]] double bar(double size) const;
  /// Keeps the worse of each figure.
  void include(const Accuracy& other);
};

/// Measures a closed form that was made without any samples, to a precision that suits its errors.
/// `scene` is the one whose setting it was made for.
std::vector<Miss> measure(const GaussianSum& sum, const Scenes& scenes, std::size_t scene, Region region,
                          PathIntegrals& integrals, Draws& draws);

}  // namespace pathsum::expansion
