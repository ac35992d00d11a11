#include "fit/training.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace pathsum {
namespace {

constexpr std::size_t full_batch = 256;
constexpr std::size_t passes_over_large_table = 8;
constexpr std::size_t checks = 100;
constexpr std::size_t patience_in_checks = 20;
constexpr std::size_t cooling_checks = 10;
constexpr double worthwhile_gain = 0.98;
constexpr double overfitting_ratio = 2.0;
constexpr double noisy_ratio = 1.3;
constexpr double warm_up_fraction = 0.03;

/// Wider and deeper networks need smaller steps.
double peak_rate(const Architecture& shape) {
  const auto size = static_cast<double>(shape.width * shape.depth);
  const double rate =
      shape.family == Family::feynmann ? 0.02 / std::max(1.0, std::sqrt(shape.phase_scale)) : 0.02;
  return rate * std::min(1.0, std::sqrt(96.0 / size));
}

/// A short rise, and then a parabola that falls to zero: the last digits are won at small rates.
class Schedule {
 public:
  Schedule(std::size_t steps, double peak)
      : end_(steps),
        warm_up_(warm_up_fraction * static_cast<double>(steps)),
        curvature_(peak / square(static_cast<double>(std::max<std::size_t>(steps, 1)))) {}

  [[nodiscard]] std::size_t end() const { return end_; }

  [[nodiscard]] double rate(std::size_t step) const {
    const double warmth = std::min(1.0, static_cast<double>(step + 1) / warm_up_);
    return warmth * curvature_ * square(static_cast<double>(end_ - step));
  }

  /// Stopping at once would leave the noise of large steps in the parameters.
  void cool_down(std::size_t step, std::size_t steps_left) {
    if (step + steps_left >= end_) return;
    curvature_ *= square(static_cast<double>(end_ - step) / static_cast<double>(steps_left));
    end_ = step + steps_left;
  }

 private:
  std::size_t end_;
  double warm_up_;
  double curvature_;
};

/// Decides from the losses at each check whether more training can help.
class Prospects {
 public:
  bool are_exhausted(double training_loss, double validation_loss) {
    const bool improves = validation_loss < worthwhile_gain * best_validation_;
    const bool is_learning = training_loss < worthwhile_gain * best_training_;
    // A loss that jumps about is held up by the step size, which the schedule is about to lower.
    const bool is_noisy = training_loss > noisy_ratio * best_training_;
    const bool overfits = validation_loss > overfitting_ratio * training_loss;
    if (improves) best_validation_ = validation_loss;
    if (is_learning) best_training_ = training_loss;
    idle_checks_ = improves || ((is_learning || is_noisy) && !overfits) ? 0 : idle_checks_ + 1;
    return idle_checks_ >= patience_in_checks;
  }

 private:
  double best_training_ = std::numeric_limits<double>::infinity();
  double best_validation_ = std::numeric_limits<double>::infinity();
  std::size_t idle_checks_ = 0;
};

void draw_rows(const RandomKey& key, std::size_t table_rows, std::vector<std::uint32_t>& rows) {
  fill_words(key, rows.data(), rows.size());
  for (std::uint32_t& row : rows) row = static_cast<std::uint32_t>((std::uint64_t{row} * table_rows) >> 32U);
}

}  // namespace

std::size_t default_steps(Family family, std::size_t rows) {
  const std::size_t least = family == Family::feynmann ? 8'000 : 16'000;
  return std::max(least, passes_over_large_table * rows / full_batch);
}

TrainedNetwork train_network(const TrainingPlan& plan, const Examples& training, const Examples& validation,
                             Executor& executor) {
  Learner learner(plan.shape, Descent::rotated_adam, plan.key.branch(0), executor);
  Schedule schedule(plan.steps, peak_rate(plan.shape));
  const std::size_t interval = round_up(plan.steps, checks) / checks;
  const RandomKey batches = plan.key.branch(1);
  std::vector<std::uint32_t> rows(std::min(full_batch, round_up(training.size(), column_block)));

  TrainedNetwork best{{learner.parameters().begin(), learner.parameters().end()}, {learner.loss(training)}};
  best.validation_loss = learner.loss(validation);
  Prospects prospects;
  for (std::size_t step = 0; step < schedule.end() && !executor.should_stop();) {
    const std::size_t first = step;
    const std::size_t next_check = std::min(step + interval, schedule.end());
    double loss_sum = 0.0;
    do {
      draw_rows(batches.at_tile(step), training.size(), rows);
      loss_sum += learner.step(training, rows, schedule.rate(step));
    } while (++step < next_check && !executor.should_stop());
    if (!std::isfinite(loss_sum)) break;
    best.loss_history.push_back(loss_sum / static_cast<double>(step - first));

    const double loss = learner.loss(validation);
    if (loss < best.validation_loss) {
      best.validation_loss = loss;
      best.parameters.assign(learner.parameters().begin(), learner.parameters().end());
      best.has_learned = true;
    }
    if (prospects.are_exhausted(best.loss_history.back(), loss)) {
      schedule.cool_down(step, cooling_checks * interval);
    }
    executor.report("fitting", static_cast<double>(step) / static_cast<double>(schedule.end()));
  }
  return best;
}

}  // namespace pathsum
