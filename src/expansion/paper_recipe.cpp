#include "expansion/paper_recipe.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "expansion/path_network.hpp"
#include "expansion/training_paths.hpp"

namespace pathsum::expansion {
namespace {

constexpr int epochs_per_check = 10;
/// The loss above which a complex potential gets a second try with complex frequencies.
constexpr double poor_loss = 0.03;

/// The factors between a path and the network's inputs and output.
struct Normalisation {
  Position per_length = Position::Ones();
  double per_time = 1.0;
  /// The network is fitted to exp(floor beta - integral of V) / size.
  std::vector<double> floors;
  double size = 1.0;
};

class NormalisedPaths {
 public:
  NormalisedPaths(const PathSet& paths, const Scenes& scenes, const NetworkShape& shape,
                  const Normalisation& units)
      : count_(paths.beta.size()), inputs_(shape.inputs(), count_ + padding), targets_(2, count_ + padding) {
    for (Index n = 0; n < count_; ++n) {
      const double time = paths.beta[n] * units.per_time;
      std::size_t row = 0;
      const auto put = [&](double value) { inputs_[row++][n] = static_cast<float>(value); };
      put(1.0);
      put(time);
      for (Index i = 0; i < paths.mean.rows(); ++i) {
        put(time * paths.mean(i, n) * units.per_length[i]);
        put(time * paths.mean_square(i, n) * square(units.per_length[i]));
      }
      for (const double p : scenes[paths.scene[n]].setting.head(static_cast<Index>(shape.parameters))) {
        put(p);
        put(p * p);
      }
      const Complex target =
          std::exp(units.floors[paths.scene[n]] * paths.beta[n] - paths.action[n]) / units.size;
      if (!(std::abs(target) > 1e-20)) continue;
      targets_[0][n] = static_cast<float>(target.real());
      targets_[1][n] = static_cast<float>(target.imag());
    }
  }

  [[nodiscard]] std::size_t batches() const { return count_ / PaperSettings::batch; }
  [[nodiscard]] PathBatch all() const {
    return {inputs_.view(), targets_.view(), static_cast<std::size_t>(count_)};
  }
  [[nodiscard]] PathBatch batch(std::size_t number) const {
    const std::size_t first = number * PaperSettings::batch;
    return {inputs_.view().from_column(first), targets_.view().from_column(first), PaperSettings::batch};
  }

 private:
  /// Keeps the rows from competing for the same lines of the cache.
  static constexpr Index padding = 5 * column_block;

  Index count_;
  Buffer<float> inputs_;
  Buffer<float> targets_;
};

struct Score {
  double loss = 0.0;
  double relative_sum_error = 0.0;
};

Score score(PathNetwork& network, const NormalisedPaths& paths) {
  double loss = 0.0;
  double size = 0.0;
  Complex found;
  Complex wanted;
  for (std::size_t number = 0; number < paths.batches(); ++number) {
    const PathBatch batch = paths.batch(number);
    loss += network.loss(batch);
    for (std::size_t c = 0; c < batch.columns; ++c) {
      found += Complex(network.outputs()[0][c], network.outputs()[1][c]);
      wanted += Complex(batch.targets[0][c], batch.targets[1][c]);
      size += std::abs(batch.targets[0][c]) + std::abs(batch.targets[1][c]);
    }
  }
  return {loss / std::max(size, 1e-30), std::abs(found - wanted) / std::max(std::abs(wanted), 1e-30)};
}

/// Leaves the network where its validation loss was least, and returns that loss at each check.
std::vector<double> train(PathNetwork& network, const NormalisedPaths& training,
                          const NormalisedPaths& validation, int epochs, Executor& executor, Draws& draws) {
  constexpr double first_rate = 3e-3;
  std::vector<std::size_t> order(training.batches());
  std::iota(order.begin(), order.end(), 0);
  std::vector<float> best = network.parameters();
  std::vector<double> losses{score(network, validation).loss};
  for (int epoch = 0; epoch < epochs && !executor.should_stop(); ++epoch) {
    const double share = static_cast<double>(epoch) / epochs;
    const auto rate = static_cast<float>(first_rate * square(std::cos(0.5 * std::numbers::pi * share)));
    for (std::size_t n = order.size(); n > 1; --n) std::swap(order[n - 1], order[draws.below(n)]);
    for (const std::size_t number : order) {
      network.loss_and_gradient(training.batch(number));
      network.step(rate);
    }
    if ((epoch + 1) % epochs_per_check != 0 && epoch + 1 < epochs) continue;
    executor.report("Training the expansion", share);
    const double loss = score(network, validation).loss;
    if (!std::isfinite(loss)) break;
    if (loss < std::ranges::min(losses)) best = network.parameters();
    losses.push_back(loss);
  }
  network.parameters() = best;
  return losses;
}

/// The lowest mean of V along a path in each scene, as a polynomial in the parameters. Taking it out
/// keeps the weights within range and lets every time and setting count about alike in the loss.
Vector fit_floor(const PathSet& paths, const Scenes& scenes, Index parameters) {
  const std::vector<Power> powers = OscillatorSum::floor_powers(parameters);
  Vector lowest = Vector::Constant(static_cast<Index>(scenes.size()), HUGE_VAL);
  for (Index n = 0; n < paths.beta.size(); ++n) {
    double& energy = lowest[static_cast<Index>(paths.scene[n])];
    energy = std::min(energy, paths.action[n].real() / paths.beta[n]);
  }
  if (!lowest.allFinite())
    throw InputError("No training path in this range has any weight; check the potential and the range.");
  Matrix products(lowest.size(), powers.size());
  for (Index scene = 0; scene < products.rows(); ++scene) {
    for (Index n = 0; n < products.cols(); ++n)
      products(scene, n) = value_of(powers[n], 0.0, scenes[scene].setting);
  }
  return fit_polynomial(products, lowest);
}

Normalisation normalise(const PathSet& paths, const Scenes& scenes, const Region& region,
                        const OscillatorSum& oscillators) {
  Normalisation units{.per_time = 1.0 / region.beta.high};
  for (Index i = 0; i < region.dimensions; ++i) {
    const double half =
        std::max(0.5 * (region.high[i] - region.low[i]), std::sqrt(paths.mean_square.row(i).mean()));
    units.per_length[i] = PathNetwork::half_range / half;
  }
  for (const Setting& setting : scenes.settings())
    units.floors.push_back(oscillators.floor_at(region.parameters, setting));
  double largest = 0.0;
  for (Index n = 0; n < paths.beta.size(); ++n)
    largest =
        std::max(largest, std::exp(units.floors[paths.scene[n]] * paths.beta[n] - paths.action[n].real()));
  units.size = largest;
  return units;
}

std::vector<Oscillator> read_oscillators(const PathNetwork& network, const NetworkShape& shape,
                                         const Normalisation& units) {
  std::vector<Oscillator> terms{{.amplitude = units.size * network.bias()}};
  for (std::size_t k = 0; k < shape.neurons; ++k) {
    Oscillator term{.amplitude = units.size * network.amplitude(k) * std::exp(network.weight(k, 0)),
                    .energy = -units.per_time * network.weight(k, 1)};
    for (std::size_t i = 0; i < shape.dimensions; ++i) {
      const double per_length = units.per_length[static_cast<Index>(i)];
      term.slope[i] = -units.per_time * per_length * network.weight(k, 2 + 2 * i);
      term.curvature[i] = -units.per_time * square(per_length) * network.weight(k, 3 + 2 * i);
    }
    for (std::size_t p = 0; p < 2 * shape.parameters; ++p)
      term.response[p] = network.weight(k, 2 + 2 * shape.dimensions + p);
    terms.push_back(term);
  }
  return terms;
}

}  // namespace

PaperFit fit_paper(const Scenes& scenes, const Region& region, const PaperSettings& settings, Draws& draws) {
  std::vector<DominantRange> ranges;
  ranges.reserve(scenes.size());
  for (std::size_t scene = 0; scene < scenes.size(); ++scene)
    ranges.emplace_back(scenes[scene], region, draws);
  const auto draw = [&](Index count) {
    return draw_paths(scenes, region, ranges, count, settings.multisine_share, draws);
  };
  const PathSet paths = draw(settings.training_paths);
  const std::vector<Position> reflections = scenes.reflections(region);
  NetworkShape shape{.dimensions = static_cast<std::size_t>(region.dimensions),
                     .parameters = static_cast<std::size_t>(region.parameters),
                     .neurons = settings.neurons,
                     .has_two_outputs = scenes.is_complex() || settings.complex_frequencies.value_or(false),
                     .oscillates = settings.complex_frequencies.value_or(false),
                     .is_even = (reflections.back().head(region.dimensions) < 0.0).all()};
  PaperFit fit{.oscillators = {.is_complex = shape.has_two_outputs,
                               .floor = fit_floor(paths, scenes, region.parameters)}};
  const Normalisation units = normalise(paths, scenes, region, fit.oscillators);
  const NormalisedPaths training(paths, scenes, shape, units);
  const NormalisedPaths validation(draw(settings.validation_paths), scenes, shape, units);
  const NormalisedPaths test(draw(settings.test_paths), scenes, shape, units);

  const auto attempt = [&] {
    PathNetwork network(shape, training.all(), draws);
    const std::vector<double> losses =
        train(network, training, validation, settings.epochs, scenes.executor(), draws);
    if (!fit.losses.empty() && std::ranges::min(fit.losses) < std::ranges::min(losses)) return;
    fit.losses = losses;
    fit.relative_sum_error = score(network, test).relative_sum_error;
    fit.oscillators.terms = read_oscillators(network, shape, units);
  };
  attempt();
  if (shape.has_two_outputs && !settings.complex_frequencies && std::ranges::min(fit.losses) > poor_loss) {
    shape.oscillates = true;
    attempt();
  }
  return fit;
}

}  // namespace pathsum::expansion
