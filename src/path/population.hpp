#pragma once

#include <functional>
#include <vector>

#include "path/action.hpp"
#include "path/bridge.hpp"

namespace pathsum {

/// The law from which an annealing starts: the paths of a harmonic well, along the action's own modes.
struct StartLaw {
  Vector centre;
  Vector frequencies;
};

/// One law on the way, exp(-(1 - coupling) start's action - coupling action), and the moves that suit it.
struct Stage {
  double coupling = 0.0;
  /// Moves are made as if the paths were a harmonic well's, with these frequencies.
  Vector frequencies;
  double step = 0.0;  ///< In radians of that well's motion.
};
using Schedule = std::vector<Stage>;

/// A tile of weighted paths that is annealed from a harmonic law to an action's, by sequential Monte Carlo
/// (Del Moral, Doucet and Jasra, "Sequential Monte Carlo samplers") with Hamiltonian moves. It knows nothing
/// of where the weight should be, which is its use. One thread owns it.
class Population {
 public:
  /// Each stage makes `moves` moves.
  Population(const Action& action, const StartLaw& start, std::size_t width, int moves);

  /// Sees the population after each stage, and returns false to give up.
  using Observer = std::function<bool(const Stage&)>;

  /// Chooses each stage from the paths themselves. That biases the weights by about 1 / width.
  /// The schedule is empty if it gave up.
  Schedule explore(const RandomKey& key, const Observer& observer);
  /// With a schedule from other paths, the mean weight is an unbiased estimate of the integral.
  bool anneal(const RandomKey& key, const Schedule& schedule, const Observer& observer);
  /// Keeps the stage's law. Returns the share of the paths that moved.
  double move(const RandomKey& key, const Stage& stage);

  [[nodiscard]] const Eigen::ArrayXd& log_weights() const { return log_weights_; }
  [[nodiscard]] const Eigen::ArrayXd& start_actions() const { return now_.start_action; }
  [[nodiscard]] const Eigen::ArrayXd& actions() const { return now_.action; }
  /// Valid until the next call that is not const.
  const PathTile& paths();
  /// How many gradients of each path have been taken so far.
  [[nodiscard]] double gradients() const { return gradients_; }

  static int leaps_for(const Stage& stage);

 private:
  struct State {
    Buffer<float> positions;
    Buffer<float> gradient;  ///< Of the excess.
    Eigen::ArrayXd start_action;
    Eigen::ArrayXd action;

    [[nodiscard]] Eigen::ArrayXd at(double coupling) const {
      return (1.0 - coupling) * start_action + coupling * action;
    }
  };

  void draw_start(const RandomKey& key);
  void evaluate(State& state);
  [[nodiscard]] Eigen::ArrayXd kinetic_energies();
  [[nodiscard]] double next_increment(double guess, double most) const;
  [[nodiscard]] Vector felt_frequencies(const Stage& stage) const;
  void reweigh(const RandomKey& key, double increment);
  [[nodiscard]] whole_path::Shape shape() const {
    return {momenta_.rows(), static_cast<std::size_t>(action_.slices())};
  }

  const Action& action_;
  Vector start_centre_;  ///< In the modes.
  Vector start_frequencies_;
  HarmonicAction start_action_;
  Index width_;
  int moves_;
  Action::Workspace work_;
  State now_;
  State trial_;
  Buffer<float> momenta_;
  Eigen::ArrayXd log_weights_;
  double gradients_ = 0.0;
};

}  // namespace pathsum
