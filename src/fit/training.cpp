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
constexpr std::size_t patience_in_checks = 25;
constexpr std::size_t cooling_checks = 10;
constexpr double worthwhile_gain = 0.98;
constexpr double overfitting_ratio = 2.0;
constexpr double warm_up_fraction = 0.03;

/// Wider and deeper networks need smaller steps.
double peak_rate(const Architecture& shape) {
  const auto size = static_cast<double>(shape.width * shape.depth);
  const double rate =
      shape.family == Family::feynmann ? 0.02 / std::max(1.0, std::sqrt(shape.phase_scale)) : 0.02;
  return rate * std::min(1.0, std::sqrt(96.0 / size));
}

class Schedule {
 public:
  Schedule(std::size_t steps, double peak)
      : end_(steps),
        warm_up_(warm_up_fraction * static_cast<double>(steps)),
        slope_(peak / static_cast<double>(std::max<std::size_t>(steps, 1))) {}

  [[nodiscard]] std::size_t end() const { return end_; }

  [[nodiscard]] double rate(std::size_t step) const {
    return std::min(1.0, static_cast<double>(step + 1) / warm_up_) * slope_ *
           static_cast<double>(end_ - step);
  }

  /// Stopping at once would leave the noise of large steps in the parameters.
  void cool_down(std::size_t step, std::size_t steps_left) {
    if (step + steps_left >= end_) return;
    slope_ *= static_cast<double>(end_ - step) / static_cast<double>(steps_left);
    end_ = step + steps_left;
  }

 private:
  std::size_t end_;
  double warm_up_;
  double slope_;
};

/// Whether a loss keeps falling.
class Record {
 public:
  bool is_beaten_by(double loss) {
    const bool is_beaten = loss < worthwhile_gain * loss_;
    if (is_beaten) loss_ = loss;
    return is_beaten;
  }

 private:
  double loss_ = std::numeric_limits<double>::infinity();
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
  Record training_record;
  Record validation_record;
  std::size_t last_gain = 0;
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
    // Large steps make the validation loss noisy, so the training loss counts too, while the two agree.
    const double training_loss = best.loss_history.back();
    const bool is_learning =
        training_record.is_beaten_by(training_loss) && loss < overfitting_ratio * training_loss;
    if (validation_record.is_beaten_by(loss) || is_learning) last_gain = step;
    if (step - last_gain >= patience_in_checks * interval)
      schedule.cool_down(step, cooling_checks * interval);
    executor.report("fitting", static_cast<double>(step) / static_cast<double>(schedule.end()));
  }
  return best;
}

}  // namespace pathsum
