#include "expansion/scatter.hpp"

#include <algorithm>
#include <numbers>

namespace pathsum::expansion {
namespace {

/// The largest error is wanted small, so all places where K is not negligible count about alike.
double interest_of(double size) { return std::isfinite(size) ? std::min(std::sqrt(size / 0.1), 1.0) : 1.0; }

}  // namespace

Scatter::Scatter(const Scenes& scenes, const Region& region, Draws& draws)
    : scenes_(scenes), region_(region), draws_(draws), last_scene_(scenes.size()) {
  const Scene& scene = scenes[scenes.size() / 2];
  const double beta = middle(region.beta);
  const Position extent = (region.high - region.low).max(1e-3 * std::sqrt(beta) * scene.length());
  width_ = 0.25 * extent;
  reach_ = (std::sqrt(beta) * scene.length()).min(0.5 * extent);
  if (scene.study.landscape.wells.empty()) return;
  const Position ground = padded(scene.study.landscape.wells[0].widths, 1.0);
  const Position warming = (0.25 * beta / ground.square()).tanh().rsqrt();
  width_ = width_.min(ground * warming * scene.length());
  reach_ = reach_.min(2.0 * ground * scene.length());
}

void Scatter::use_scenes(std::size_t first, std::size_t last) {
  first_scene_ = first;
  last_scene_ = last;
}

void Scatter::remember(const Probe& probe, double size) {
  remembered_.push_back(probe);
  interest_.push_back(interest_of(size) + 1e-9);
}

Position Scatter::noise() {
  Position values = Position::Zero();
  for (Index i = 0; i < region_.dimensions; ++i) values[i] = draws_.normal();
  return values;
}

void Scatter::place_in_time(Probe& probe) {
  // A polynomial is least certain at the ends of its interval, so those get more.
  probe.beta =
      middle(region_.beta) + half_width(region_.beta) * std::cos(std::numbers::pi * draws_.uniform());
  probe.scene = first_scene_ + draws_.below(last_scene_ - first_scene_);
  probe.setting = scenes_[probe.scene].setting;
}

Probe Scatter::confined(Probe probe) const {
  probe.from = region_.clamped(probe.from);
  probe.to = region_.is_diagonal ? probe.from : region_.clamped(probe.to);
  return probe;
}

Position Scatter::draw_position(const Scene& scene) {
  const std::vector<Well>& wells = scene.study.landscape.wells;
  if (!wells.empty() && draws_.uniform() < 0.5) {
    const Position well = padded(wells[draws_.below(std::min<std::size_t>(wells.size(), 32))].at);
    return well * scene.length() + draws_.uniform(0.3, 2.5) * width_ * noise();
  }
  Position x = Position::Zero();
  // The overshoot puts some probes on the faces.
  for (Index i = 0; i < region_.dimensions; ++i) x[i] = draws_.uniform(-0.53, 0.53);
  return region_.centre() + x * (region_.high - region_.low);
}

std::vector<Probe> Scatter::anywhere(std::size_t count) {
  std::vector<Probe> probes(count);
  for (Probe& probe : probes) {
    place_in_time(probe);
    probe.from = draw_position(scenes_[probe.scene]);
    probe.to = probe.from + draws_.uniform(0.0, 2.0) * reach_ * noise();
    if (draws_.uniform() < 0.4) probe.to = draw_position(scenes_[probe.scene]);
    probe = confined(probe);
  }
  return probes;
}

Probe Scatter::beside(Probe probe, double closeness) {
  const Position shift = closeness * width_ * noise();
  const Position stretch = (region_.is_diagonal ? 0.0 : 0.5 * closeness) * reach_ * noise();
  probe.from += shift - stretch;
  probe.to += shift + stretch;
  return confined(probe);
}

std::vector<Probe> Scatter::nearby(std::size_t count) {
  if (remembered_.empty()) return anywhere(count);
  std::vector<Probe> probes;
  const Vector weights = Eigen::Map<const Vector>(interest_.data(), std::ssize(interest_));
  for (const std::size_t parent : draws_.in_proportion(weights, count)) {
    probes.push_back(beside(remembered_[parent], draws_.uniform(0.2, 1.3)));
    place_in_time(probes.back());
  }
  return probes;
}

std::vector<Probe> Scatter::screened(std::size_t count, const RelativeKernel& kernel) {
  const std::size_t blind = count / 8;
  std::vector<Probe> candidates = anywhere(10 * count);
  const std::vector<Probe> others = nearby(2 * count);
  candidates.insert(candidates.end(), others.begin(), others.end());
  const Vector weights = kernel(candidates).cwiseAbs().unaryExpr(&interest_of).array() + 0.005;
  std::vector<Probe> probes = anywhere(blind);
  for (const std::size_t n : draws_.in_proportion(weights, count - blind)) probes.push_back(candidates[n]);
  return probes;
}

std::vector<Probe> diagonal_sites(const Region& region) {
  constexpr std::array<Index, 3> sides{513, 65, 17};
  const Index side = sides[region.dimensions - 1];
  std::vector<Probe> sites(std::lround(std::pow(side, region.dimensions)));
  for (Index n = 0; n < std::ssize(sites); ++n) {
    Position share = Position::Zero();
    for (Index i = 0, rest = n; i < region.dimensions; ++i, rest /= side)
      share[i] = static_cast<double>(rest % side) / static_cast<double>(side - 1);
    sites[n].from = sites[n].to = region.low + share * (region.high - region.low);
  }
  return sites;
}

}  // namespace pathsum::expansion
