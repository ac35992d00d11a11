#include "expansion/training_paths.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

namespace pathsum::expansion {
namespace {

constexpr double node_spacing = 1.0 / path_nodes;

double node_time(std::size_t node) { return (static_cast<double>(node) + 0.5) * node_spacing; }

/// The one-sided slope at an end, limited so that the first piece stays monotone.
double end_slope(double span, double next_span, double secant, double next_secant) {
  const double slope = ((2.0 * span + next_span) * secant - span * next_secant) / (span + next_span);
  if (slope * secant <= 0.0) return 0.0;
  return std::abs(slope) > 3.0 * std::abs(secant) ? 3.0 * secant : slope;
}

double kinetic_action(const Curve& curve, double end, double beta) {
  double sum = 2.0 * (square(curve.front() - end) + square(curve.back() - end));
  for (std::size_t n = 1; n < path_nodes; ++n) sum += square(curve[n] - curve[n - 1]);
  return 0.5 * sum / (beta * node_spacing);
}

/// The integral of V over unit time for each run of path_nodes positions. Where V is undefined, no path
/// may go.
ComplexVector mean_potential(const Scene& scene, const std::vector<Position>& positions) {
  const ComplexVector values = scene.potential(positions);
  ComplexVector means(positions.size() / path_nodes);
  for (Index n = 0; n < means.size(); ++n) {
    means[n] = values.segment<path_nodes>(n * Index{path_nodes}).mean();
    if (!std::isfinite(means[n].real() + means[n].imag())) means[n] = HUGE_VAL;
  }
  return means;
}

/// Closed paths from `anchor` that move in one coordinate.
Interval dominant_bounds(const Scene& scene, const Position& anchor, Index axis, double beta, double extent,
                         Draws& draws) {
  constexpr Index count = 384;
  // As a share of the mass in training. The range must serve lighter particles too.
  constexpr double lightest_mass = 0.5;
  const double length = scene.length()[axis];
  const double x = anchor[axis];
  std::vector<Position> positions(count * path_nodes, anchor);
  std::vector<Interval> reached;
  Vector actions(count);
  for (Index n = 0; n < count; ++n) {
    // Among wide paths hardly any has weight, so widths are drawn on every scale.
    const double width = extent * std::exp2(draws.uniform(-6.0, 0.0));
    const double below = draws.uniform();
    const Interval bounds{x - below * width, x + (1.0 - below) * width};
    const Curve curve = random_pchip(x, x, bounds, draws);
    for (std::size_t node = 0; node < path_nodes; ++node)
      positions[n * path_nodes + node][axis] = curve[node];
    reached.push_back({std::ranges::min(curve), std::ranges::max(curve)});
    actions[n] = lightest_mass * kinetic_action(curve, x, beta) / square(length);
  }
  actions += beta * mean_potential(scene, positions).real();
  const double highest = actions.minCoeff() + std::log(100.0);
  Interval bounds{x, x};
  for (Index n = 0; n < count; ++n) {
    if (actions[n] <= highest)
      bounds = {std::min(bounds.low, reached[n].low), std::max(bounds.high, reached[n].high)};
  }
  return bounds;
}

}  // namespace

Curve pchip(std::span<const double> times, std::span<const double> values) {
  const std::size_t pieces = times.size() - 1;
  std::array<double, most_knots> spans{};
  std::array<double, most_knots> secants{};
  std::array<double, most_knots> slopes{};
  for (std::size_t k = 0; k < pieces; ++k) {
    spans[k] = std::max(times[k + 1] - times[k], 1e-12);
    secants[k] = (values[k + 1] - values[k]) / spans[k];
  }
  for (std::size_t k = 1; k < pieces; ++k) {
    const double before = 2.0 * spans[k] + spans[k - 1];
    const double after = spans[k] + 2.0 * spans[k - 1];
    const double product = secants[k - 1] * secants[k];
    slopes[k] =
        product > 0.0 ? (before + after) * product / (before * secants[k] + after * secants[k - 1]) : 0.0;
  }
  const std::size_t second = std::min<std::size_t>(1, pieces - 1);
  const std::size_t last = pieces - 1;
  slopes[0] = end_slope(spans[0], spans[second], secants[0], secants[second]);
  slopes[pieces] = end_slope(spans[last], spans[last - second], secants[last], secants[last - second]);

  Curve curve{};
  for (std::size_t k = 0, node = 0; k < pieces; ++k) {
    const double bend = (3.0 * secants[k] - 2.0 * slopes[k] - slopes[k + 1]) / spans[k];
    const double twist = (slopes[k] + slopes[k + 1] - 2.0 * secants[k]) / square(spans[k]);
    for (; node < path_nodes && node_time(node) <= times[k + 1]; ++node) {
      const double t = node_time(node) - times[k];
      curve[node] = values[k] + t * (slopes[k] + t * (bend + t * twist));
    }
  }
  return curve;
}

Curve random_pchip(double from, double to, const Interval& bounds, Draws& draws) {
  constexpr double margin = 0.02;
  const std::size_t knots = 3 + draws.below(most_knots - 2);
  std::array<double, most_knots> times{};
  std::array<double, most_knots> values{from};
  for (std::size_t k = 1; k + 1 < knots; ++k) {
    times[k] = draws.uniform(margin, 1.0 - margin);
    values[k] = draws.uniform(bounds.low, bounds.high);
  }
  times[knots - 1] = 1.0;
  values[knots - 1] = to;
  std::ranges::sort(std::span(times).first(knots));
  return pchip(std::span(times).first(knots), std::span(values).first(knots));
}

Curve random_multisine(double from, double to, const Interval& bounds, Draws& draws) {
  constexpr int sines = 6;
  Curve waves{};
  double at_start = 0.0;
  double at_end = 0.0;
  for (int k = 1; k <= sines; ++k) {
    const double turn = std::numbers::pi * k;
    const Complex start = std::polar(draws.uniform() / k, 2.0 * std::numbers::pi * draws.uniform());
    const Complex half_step = std::polar(1.0, 0.5 * turn * node_spacing);
    const double twice_cosine = 2.0 * (half_step * half_step).real();
    double previous = (start * std::conj(half_step)).imag();
    double now = (start * half_step).imag();
    for (double& wave : waves) {
      wave += now;
      previous = std::exchange(now, twice_cosine * now - previous);
    }
    at_start += start.imag();
    at_end += k % 2 == 0 ? start.imag() : -start.imag();
  }
  // A straight line takes the ends to their places, and the sines shrink until the path fits.
  Curve line{};
  double size = bounds.high - bounds.low;
  for (std::size_t node = 0; node < path_nodes; ++node) {
    line[node] = from + (to - from) * node_time(node);
    waves[node] -= at_start + (at_end - at_start) * node_time(node);
    const double room = waves[node] > 0.0 ? bounds.high - line[node] : line[node] - bounds.low;
    if (size * std::abs(waves[node]) > room) size = std::max(room, 0.0) / (std::abs(waves[node]) + 1e-300);
  }
  size *= std::sqrt(draws.uniform());
  for (std::size_t node = 0; node < path_nodes; ++node) line[node] += size * waves[node];
  return line;
}

DominantRange::DominantRange(const Scene& scene, const Region& region, Draws& draws) : region_(region) {
  const std::vector<Well>& wells = scene.study.landscape.wells;
  const Position rest =
      wells.empty() ? region.centre() : region.clamped(padded(wells[0].at) * scene.length());
  for (Index i = 0; i < region.dimensions; ++i) {
    const double span = region.high[i] - region.low[i];
    const double extent = span + 6.0 * std::sqrt(region.beta.high) * scene.length()[i];
    for (Index n = 0; n < anchors; ++n) {
      Position anchor = rest;
      anchor[i] = region.low[i] + span * static_cast<double>(n) / (anchors - 1);
      bounds_[i][n] = dominant_bounds(scene, anchor, i, region.beta.high, extent, draws);
    }
  }
}

Interval DominantRange::around(Index coordinate, double from, double to) const {
  Interval bounds{std::min(from, to), std::max(from, to)};
  for (const double end : {from, to}) {
    const double place =
        0.5 * (anchors - 1) * (1.0 + reduced({region_.low[coordinate], region_.high[coordinate]}, end));
    const Index n = std::clamp<Index>(static_cast<Index>(place), 0, anchors - 2);
    const double share = place - static_cast<double>(n);
    const Interval& left = bounds_[coordinate][n];
    const Interval& right = bounds_[coordinate][n + 1];
    bounds = {std::min(bounds.low, std::lerp(left.low, right.low, share)),
              std::max(bounds.high, std::lerp(left.high, right.high, share))};
  }
  return bounds;
}

PathSet draw_paths(const Scenes& scenes, const Region& region, const std::vector<DominantRange>& ranges,
                   Index count, double multisine_share, Draws& draws) {
  constexpr Index tile_size = 32;
  const Index d = region.dimensions;
  PathSet set{Vector(count), Matrix(d, count), Matrix(d, count), std::vector<std::size_t>(count),
              ComplexVector(count)};
  std::vector<Position> positions;
  for (Index first = 0; first < count; first += tile_size) {
    const Index size = std::min(tile_size, count - first);
    const std::size_t scene = static_cast<std::size_t>(first / tile_size) % ranges.size();
    positions.resize(size * path_nodes, Position::Zero());
    for (Index n = first; n < first + size; ++n) {
      set.beta[n] = draws.uniform(region.beta.low, region.beta.high);
      set.scene[n] = scene;
      const auto draw = draws.uniform() <= multisine_share ? random_multisine : random_pchip;
      // The paper's paths are all closed. Open ones let the same network answer off the diagonal.
      const bool is_closed = region.is_diagonal || draws.uniform() > 0.5;
      for (Index i = 0; i < d; ++i) {
        const double from = draws.uniform(region.low[i], region.high[i]);
        const double to = is_closed ? from : draws.uniform(region.low[i], region.high[i]);
        const Curve curve = draw(from, to, ranges[scene].around(i, from, to), draws);
        for (std::size_t node = 0; node < path_nodes; ++node)
          positions[(n - first) * path_nodes + node][i] = curve[node];
        const auto offsets =
            Eigen::Map<const Eigen::Array<double, path_nodes, 1>>(curve.data()) - region.centre()[i];
        set.mean(i, n) = offsets.mean();
        set.mean_square(i, n) = offsets.square().mean();
      }
    }
    const ComplexVector means = mean_potential(scenes[scene], positions);
    for (Index n = 0; n < size; ++n) set.action[first + n] = means[n] * set.beta[first + n];
  }
  return set;
}

}  // namespace pathsum::expansion
