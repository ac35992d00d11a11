#include "expansion/scenes.hpp"

#include <algorithm>
#include <numbers>

namespace pathsum::expansion {
namespace {

bool is_invariant(const Scene& scene, const Region& region, const Position& signs) {
  for (Index i = 0; i < region.dimensions; ++i) {
    const bool is_centred = std::abs(region.centre()[i]) <= 1e-9 * (region.high[i] - region.low[i]);
    if (signs[i] < 0.0 && !is_centred) return false;
  }
  // Paths leave the region, so V is compared beyond it too.
  constexpr std::size_t pairs = 512;
  Draws draws(RandomKey{});
  std::vector<Position> positions;
  for (std::size_t n = 0; n < pairs; ++n) {
    Position x = (region.high - region.low) * (n % 2 == 0 ? 0.5 : 1.0);
    for (double& coordinate : x) coordinate *= draws.uniform(-1.0, 1.0);
    positions.emplace_back(region.centre() + x);
    positions.emplace_back((region.centre() + x) * signs);
  }
  const ComplexVector values = scene.potential(positions);
  for (Index n = 0; n < values.size(); n += 2) {
    if (std::isnan(std::abs(values[n])) != std::isnan(std::abs(values[n + 1]))) return false;
    if (std::abs(values[n] - values[n + 1]) > 1e-12 * std::abs(values[n])) return false;
  }
  return true;
}

}  // namespace

ComplexVector Scene::potential(std::span<const Position> positions) const {
  const System& system = study.system;
  Matrix points(system.dimensions(), positions.size());
  for (Index n = 0; n < points.cols(); ++n) {
    for (Index i = 0; i < points.rows(); ++i) points(i, n) = positions[n][i] / system.length[i];
  }
  return system.evaluate(*system.potential, points);
}

Scenes::Scenes(const Study& study, const Region& region, SceneMaker study_at)
    : parameters_(region.parameters), study_at_(std::move(study_at)) {
  if (study.system.has_walls())
    throw InputError("An expansion takes no walls; use the grid or the generator.");
  if (parameters_ == 0) {
    scenes_.push_back({Setting::Zero(), study});
    return;
  }
  // A mesh of Chebyshev's points, with more of them than the polynomials have coefficients.
  const Index side = parameters_ == 1 ? 9 : 7 - parameters_;
  const auto count = static_cast<Index>(std::lround(std::pow(side, parameters_)));
  for (Index n = 0; n < count; ++n) {
    Setting setting = Setting::Zero();
    for (Index p = 0, rest = n; p < parameters_; ++p, rest /= side) {
      setting[p] =
          std::cos(std::numbers::pi * static_cast<double>(rest % side) / static_cast<double>(side - 1));
    }
    add(setting);
  }
}

std::size_t Scenes::add_unseen(Draws& draws) {
  const std::size_t first = parameters_ == 0 ? 0 : size();
  const Index count = 4 * parameters_;
  for (Index n = 0; n < count; ++n) {
    Setting setting = Setting::Zero();
    for (Index p = 0; p < parameters_; ++p) setting[p] = draws.uniform(-1.0, 1.0);
    setting[0] = 2.0 * (static_cast<double>(n) + draws.uniform()) / static_cast<double>(count) - 1.0;
    add(setting);
  }
  return first;
}

std::vector<Setting> Scenes::settings() const {
  std::vector<Setting> all;
  all.reserve(size());
  for (const Scene& scene : scenes_) all.push_back(scene.setting);
  return all;
}

bool Scenes::is_complex() const {
  return std::ranges::any_of(scenes_,
                             [](const Scene& scene) { return scene.study.system.traits().is_complex; });
}

std::vector<Position> Scenes::reflections(const Region& region) const {
  std::vector<Position> found{Position::Ones()};
  for (unsigned mask = 1; mask < 1U << region.dimensions; ++mask) {
    Position signs;
    for (Index i = 0; i < signs.size(); ++i) signs[i] = (mask >> i & 1U) != 0 ? -1.0 : 1.0;
    if (std::ranges::all_of(scenes_, [&](const Scene& scene) { return is_invariant(scene, region, signs); }))
      found.push_back(signs);
  }
  return found;
}

}  // namespace pathsum::expansion
