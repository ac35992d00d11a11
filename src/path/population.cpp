#include "path/population.hpp"

#include <algorithm>

#include "harmonic/oscillator.hpp"
#include "lanes/copy.hpp"
#include "path/action_kernels.hpp"
#include "stats/weights.hpp"

namespace pathsum {
namespace {

/// The share of the effective paths that a stage keeps, and the share below which they are resampled.
constexpr double kept_share = 0.85;
constexpr double resampling_share = 0.5;
/// A guard: no law that a tile can follow needs as many.
constexpr std::size_t most_stages = 2000;

/// Near the optimum of Hamiltonian Monte Carlo in many dimensions, and safe beside it.
constexpr double aimed_acceptance = 0.7;
constexpr double useless_acceptance = 0.3;
constexpr int most_repeats = 4;
/// A quarter turn makes a harmonic path new. Stiffer ones get there only in part, as leaps are limited.
constexpr double move_length = 1.4;
constexpr int most_leaps = 10;
constexpr double longest_step = 1.0;

/// Steps vary about their aim, which avoids resonances. A few are far shorter, for paths in a narrow place.
float jitter(float uniform) {
  constexpr float ordinary = 0.85F;
  return uniform < ordinary ? 1.25F - 0.6F * uniform : 0.74F * std::exp(-16.0F * (uniform - ordinary));
}

whole_path::Colouring colouring_of(const Bridge& bridge) {
  return {bridge.from_previous.data(), bridge.from_end.data(), bridge.width.data()};
}

/// A tile's rows, cut into one for each slice.
Rows<float> by_slices(Buffer<float>& rows, Index width) {
  return {rows.data(), static_cast<std::size_t>(width)};
}

}  // namespace

Population::Population(const Action& action, const StartLaw& start, std::size_t width, int moves)
    : action_(action),
      start_centre_(action.in_modes(start.centre)),
      start_frequencies_(start.frequencies),
      start_action_(start.frequencies, start_centre_, action.boundary().beta, action.slices()),
      width_(static_cast<Index>(width)),
      moves_(moves),
      work_(action, width) {
  for (Buffer<float>* rows :
       {&now_.positions, &now_.gradient, &trial_.positions, &trial_.gradient, &momenta_})
    rows->reshape(work_.paths.offsets.rows(), work_.paths.offsets.columns());
  // With its integral in it, exp(-start's action) is a density.
  const Boundary& boundary = action.boundary();
  const Vector from = boundary.is_closed() ? start_centre_ : action.in_modes(boundary.from);
  const Vector to = boundary.is_closed() ? start_centre_ : action.in_modes(boundary.to);
  for (Index m = 0; m < from.size(); ++m) {
    const oscillator::Link whole(start.frequencies[m], boundary.beta);
    start_action_.constant +=
        boundary.is_closed()
            ? oscillator::log_partition(start.frequencies[m], boundary.beta)
            : whole.log_norm - whole.action(from[m] - start_centre_[m], to[m] - start_centre_[m]);
  }
}

int Population::leaps_for(const Stage& stage) {
  return static_cast<int>(std::min<double>(std::ceil(move_length / stage.step), most_leaps));
}

const PathTile& Population::paths() {
  action_.to_coordinates(now_.positions, work_.paths);
  return work_.paths;
}

void Population::evaluate(State& state) {
  action_.excess(state.positions, work_, state.gradient, &state.action);
  state.action += action_.harmonic().value(state.positions, width_);
  state.start_action = start_action_.value(state.positions, width_);
}

void Population::draw_start(const RandomKey& key) {
  const Boundary& boundary = action_.boundary();
  const Index slices = action_.slices();
  Matrix mean = start_centre_.replicate(1, slices + 1);
  if (!boundary.is_closed()) {
    mean += harmonic_route(start_frequencies_, boundary.beta, slices,
                           action_.in_modes(boundary.from) - start_centre_,
                           action_.in_modes(boundary.to) - start_centre_);
  }
  for (Index m = 0; m < mean.rows(); ++m) {
    for (Index k = 0; k <= slices; ++k)
      std::fill_n(now_.positions[m] + k * width_, width_, static_cast<float>(mean(m, k)));
  }
  fill_normal(key, momenta_.data(), momenta_.size());
  const Bridge bridge(start_frequencies_, boundary.beta, slices, boundary.is_closed());
  const Eigen::VectorXf ones = Eigen::VectorXf::Ones(width_);
  whole_path::drift({colouring_of(bridge), momenta_.view(), ones.data(), now_.positions.view(),
                     now_.positions.view(), shape(), work_.width});
  evaluate(now_);
  log_weights_.setZero(width_);
}

Eigen::ArrayXd Population::kinetic_energies() {
  // A sum over links counts each end by half.
  for (std::size_t m = 0; m < momenta_.rows(); ++m)
    std::copy_n(momenta_[m], width_, momenta_[m] + action_.slices() * width_);
  const std::vector<whole_path::Quadratic> halves(momenta_.rows(), {.squares = 0.5});
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(width_);
  whole_path::add_link_sum({halves.data(), momenta_.view(), sums.data(), shape(), work_.width});
  return sums;
}

double Population::move(const RandomKey& key, const Stage& stage) {
  const Bridge bridge(stage.frequencies, action_.boundary().beta, action_.slices(),
                      action_.boundary().is_closed());
  const auto coupling = static_cast<float>(stage.coupling);
  std::vector<whole_path::Harmonic> harmonic = start_action_.gradient;
  for (std::size_t m = 0; m < harmonic.size(); ++m) {
    const whole_path::Harmonic& own = action_.harmonic().gradient[m];
    harmonic[m] = {std::lerp(harmonic[m].spring, own.spring, coupling),
                   std::lerp(harmonic[m].stiffness, own.stiffness, coupling),
                   (1.0F - coupling) * harmonic[m].force};
  }
  std::vector<float> chances = uniforms(key.branch(0), 2 * work_.width);
  const std::span<float> steps = std::span(chances).subspan(work_.width);
  for (float& step : steps) step = static_cast<float>(stage.step) * jitter(step);
  const auto kick = [&](const State& state, float share) {
    whole_path::kick({colouring_of(bridge), harmonic.data(), coupling, state.positions.view(),
                      state.gradient.view(), steps.data(), share, momenta_.view(), shape(), work_.width});
  };

  fill_normal(key, momenta_.data(), momenta_.size());
  Eigen::ArrayXd gain = now_.at(stage.coupling) + kinetic_energies();
  kick(now_, 0.5F);
  const int leaps = leaps_for(stage);
  for (int leap = 1; leap <= leaps; ++leap) {
    whole_path::drift({colouring_of(bridge), momenta_.view(), steps.data(),
                       (leap == 1 ? now_ : trial_).positions.view(), trial_.positions.view(), shape(),
                       work_.width});
    if (leap < leaps) {
      action_.excess(trial_.positions, work_, trial_.gradient);
    } else {
      evaluate(trial_);
    }
    kick(trial_, leap < leaps ? 1.0F : 0.5F);
  }
  gradients_ += leaps;
  gain -= trial_.at(stage.coupling) + kinetic_energies();

  const Eigen::Map<const Eigen::ArrayXf> uniform(chances.data(), width_);
  const Eigen::ArrayX<bool> is_accepted = gain > uniform.log().cast<double>();
  const Eigen::ArrayXf flags = is_accepted.cast<float>();
  for (Buffer<float> State::* rows : {&State::positions, &State::gradient}) {
    whole_path::accept({flags.data(), by_slices(trial_.*rows, width_), by_slices(now_.*rows, width_),
                        momenta_.size() / work_.width, work_.width});
  }
  now_.action = is_accepted.select(trial_.action, now_.action);
  now_.start_action = is_accepted.select(trial_.start_action, now_.start_action);
  return flags.mean();
}

void Population::reweigh(const RandomKey& key, double increment) {
  log_weights_ = (now_.action < action::forbidden)
                     .select(log_weights_ - increment * (now_.action - now_.start_action), -HUGE_VAL);
  const Eigen::ArrayXd weights = normalised(log_weights_);
  if (!(resampling_share * static_cast<double>(width_) * weights.square().sum() > 1.0)) return;
  std::vector<std::uint32_t> ancestors(width_);
  choose_ancestors(weights, uniforms(key, 1)[0], ancestors);
  for (Buffer<float> State::* rows : {&State::positions, &State::gradient}) {
    copy_rows(RowCopy<float>{by_slices(now_.*rows, width_), by_slices(trial_.*rows, width_),
                             momenta_.size() / work_.width, work_.width, ancestors.data()});
  }
  trial_.action = now_.action(ancestors);
  trial_.start_action = now_.start_action(ancestors);
  std::swap(now_, trial_);
  log_weights_.setConstant(log_mean(log_weights_));
}

double Population::next_increment(double guess, double most) const {
  // Paths where V is undefined die at any increment, and have no say.
  const Eigen::ArrayXd living = (now_.action < action::forbidden).select(log_weights_, -HUGE_VAL);
  // On a steep wall the actions are so large that their differences have to be taken first.
  Eigen::ArrayXd change = (living > -HUGE_VAL).select(now_.action - now_.start_action, action::forbidden);
  change -= change.minCoeff();
  const double total = log_sum(living);
  double increment = std::min(guess, most);
  for (int attempt = 0; attempt < 200 && total > -HUGE_VAL; ++attempt) {
    const double loss =
        total + log_sum(living - 2.0 * increment * change) - 2.0 * log_sum(living - increment * change);
    // For a small increment the loss goes with its square.
    const double factor = std::sqrt(-std::log(kept_share) / std::max(loss, 1e-12));
    if (std::abs(factor - 1.0) < 0.15 || (factor > 1.0 && (increment == most || attempt > 8))) break;
    increment = std::min(increment * std::min(factor, 3.0), most);
  }
  return increment;
}

Vector Population::felt_frequencies(const Stage& stage) const {
  const Boundary& boundary = action_.boundary();
  const Index slices = action_.slices();
  const double step = boundary.beta / static_cast<double>(slices);
  const std::vector<Index> seen =
      slices < 8 ? std::vector{slices / 2} : std::vector{slices / 4, slices / 2, 3 * slices / 4};
  Vector frequencies = stage.frequencies;
  for (Index m = 0; m < frequencies.size(); ++m) {
    const double stiffness =
        std::lerp(square(start_frequencies_[m]), square(action_.reference().frequencies[m]), stage.coupling);
    double deviation = 0.0;
    for (const Index k : seen) {
      using Row = Eigen::Map<const Eigen::ArrayXf>;
      const Eigen::ArrayXf force =
          static_cast<float>(stiffness) * Row(now_.positions[m] + k * width_, width_) +
          static_cast<float>(stage.coupling / step) * Row(now_.gradient[m] + k * width_, width_);
      deviation += (force - force.mean()).abs().mean() / static_cast<double>(seen.size());
    }
    // In a harmonic well the force's variance is w^4 times the position's. The mean deviation stands in for
    // it, as a few paths on a steep wall must not decide. One step towards that w is enough, as stages are
    // near.
    const double w = frequencies[m];
    const double spread = boundary.is_closed() ? oscillator::thermal_variance(w, boundary.beta)
                                               : 1.5 * oscillator::pinned_variance(w, boundary.beta);
    const double ratio = 0.5 * std::numbers::pi * square(deviation / square(w)) / spread;
    if (std::isfinite(ratio))
      frequencies[m] = std::max(w * std::clamp(std::cbrt(ratio), 0.5, 3.0), start_frequencies_[m]);
  }
  return frequencies;
}

Schedule Population::explore(const RandomKey& key, const Observer& observer) {
  draw_start(key);
  Schedule schedule;
  // The error of a leap grows with the fourth root of the number of variables.
  const double variables = static_cast<double>(momenta_.rows() * action_.slices());
  Stage stage{0.0, start_frequencies_, std::min(1.6 * std::pow(variables, -0.25), longest_step)};
  double increment = 1.0;
  while (stage.coupling < 1.0) {
    const RandomKey own = key.branch(1 + schedule.size());
    const double most = 1.0 - stage.coupling;
    increment = schedule.size() < most_stages ? next_increment(1.3 * increment, most) : most;
    stage.coupling = increment == most ? 1.0 : stage.coupling + increment;
    reweigh(own, increment);
    stage.frequencies = felt_frequencies(stage);
    for (int made = 0, repeats = 0; made < moves_;) {
      const double acceptance = move(own.branch(1 + made + repeats), stage);
      stage.step = std::min(stage.step * std::exp(acceptance - aimed_acceptance), longest_step);
      ++(acceptance < useless_acceptance && repeats < most_repeats ? repeats : made);
    }
    schedule.push_back(stage);
    if (!observer(stage)) return {};
  }
  return schedule;
}

bool Population::anneal(const RandomKey& key, const Schedule& schedule, const Observer& observer) {
  draw_start(key);
  for (std::size_t s = 0; s < schedule.size(); ++s) {
    const RandomKey own = key.branch(1 + s);
    reweigh(own, schedule[s].coupling - (s > 0 ? schedule[s - 1].coupling : 0.0));
    for (int made = 0; made < moves_; ++made) move(own.branch(1 + made), schedule[s]);
    if (!observer(schedule[s])) return false;
  }
  return true;
}

}  // namespace pathsum
