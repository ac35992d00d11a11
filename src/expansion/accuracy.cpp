#include "expansion/accuracy.hpp"

#include <algorithm>

namespace pathsum::expansion {
namespace {

/// What is not a number counts as a miss that no tolerance allows, and can still be written to a file.
double bounded(double value) {
  constexpr double hopeless = 1e100;
  return value < hopeless ? value : hopeless;
}

std::size_t band_of(double size) {
  std::size_t band = 0;
  while (size < Accuracy::bands[band]) ++band;
  return band;
}

}  // namespace

std::vector<Miss> compare(const GaussianSum& sum, const std::vector<Sample>& samples) {
  std::vector<Probe> probes;
  probes.reserve(samples.size());
  for (const Sample& sample : samples) probes.push_back(sample.probe);
  const ComplexVector fitted = sum.relative(probes);
  std::vector<Miss> misses;
  for (Index n = 0; n < fitted.size(); ++n) {
    const Complex found = sum.relative(samples[n]);
    misses.push_back({.size = std::abs(fitted[n]),
                      .miss = bounded(std::abs(fitted[n] - found)),
                      .statistical = found == 0.0 ? 0.0 : bounded(std::abs(found) * samples[n].statistical),
                      .systematic = found == 0.0 ? 0.0 : bounded(std::abs(found) * samples[n].systematic)});
  }
  return misses;
}

Accuracy::Accuracy(const std::vector<Miss>& misses) {
  std::array<double, bands.size()> squares{};
  std::array<double, bands.size()> counts{};
  for (const Miss& each : misses) {
    // The noise of the estimates stays in: it is the precision to which the error is known.
    const double miss = std::max(std::hypot(each.miss, each.systematic), each.statistical);
    const std::size_t band = band_of(each.size);
    squares[band] += square(miss);
    counts[band] += 1.0;
    // Misses come in patches and are far from normal, so the worst must lie within two bars.
    bars[band] = std::max(bars[band], 0.5 * miss);
    if (miss >= largest.value)
      largest = {.value = miss, .statistical = each.statistical, .systematic = each.systematic};
  }
  constexpr double fewest = 8.0;
  for (std::size_t band = 0; band < bands.size(); ++band) {
    bars[band] = std::max(bars[band], std::sqrt(squares[band] / std::max(counts[band], 1.0)));
    // A patch that no probe hit may lie in any band.
    bars[band] = std::max(bars[band], (counts[band] < fewest ? 0.5 : 0.2) * largest.value);
  }
}

double Accuracy::bar(double size) const { return bars[band_of(size)]; }

void Accuracy::include(const Accuracy& other) {
  for (std::size_t band = 0; band < bars.size(); ++band) bars[band] = std::max(bars[band], other.bars[band]);
  if (other.largest.value >= largest.value) largest = other.largest;
}

std::vector<Miss> measure(const GaussianSum& sum, const Scenes& scenes, std::size_t scene, Region region,
                          PathIntegrals& integrals, Draws& draws) {
  region.beta = sum.basis.beta;
  Scatter scatter(scenes, region, draws);
  scatter.use_scenes(scene, scene + 1);
  const auto count = static_cast<std::size_t>(256 * region.dimensions);
  const RelativeKernel kernel = [&](std::span<const Probe> probes) { return sum.relative(probes); };

  // A rough look finds where K matters even if the closed form has missed the place.
  constexpr double rough = 0.1;
  std::vector<Probe> probes = scatter.screened(count, kernel);
  for (const Sample& sample : integrals.estimate(probes, Vector::Constant(std::ssize(probes), rough), draws))
    scatter.remember(sample.probe, std::abs(sum.relative(sample)));
  probes = scatter.nearby(count / 2);
  for (const Probe& probe : scatter.screened(count / 2, kernel)) probes.push_back(probe);

  const double finest = std::min(0.001, 0.15 * scenes.options().tolerance.value_or(1.0));
  for (double noise = 0.016;; noise /= 4.0) {
    const Vector errors = errors_for(sum.relative(probes), noise).cwiseMin(rough);
    std::vector<Miss> misses = compare(sum, integrals.estimate(probes, errors, draws));
    const bool is_resolved = Accuracy(misses).largest.value > 4.0 * noise;
    if (is_resolved || noise <= 1.01 * finest || scenes.executor().should_stop()) return misses;
  }
}

}  // namespace pathsum::expansion
