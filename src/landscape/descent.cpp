#include "landscape/descent.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <vector>

namespace pathsum {
namespace {

constexpr int memory = 6;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double bottomless = -1e100;

class Walker {
 public:
  Walker(const Vector& start, double value, const Vector& gradient, double reach, double horizon)
      : point_(start),
        gradient_(gradient),
        direction_(start.size()),
        moves_(start.size(), memory),
        turns_(start.size(), memory),
        value_(value),
        reach_(reach),
        horizon_(std::max(horizon, 1e3 * start.norm())),
        first_value_(value) {
    done_ = !std::isfinite(value);
    if (!done_) aim();
  }

  [[nodiscard]] bool done() const { return done_; }
  [[nodiscard]] const Vector& point() const { return point_; }
  [[nodiscard]] double value() const { return value_; }
  void propose(Matrix::ColXpr trial) const { trial = point_ + direction_; }

  void observe(Matrix::ConstColXpr trial, double value, Matrix::ConstColXpr gradient) {
    if (value < value_ && std::isnan(value_far_out_) && trial.norm() > horizon_ / 30.0)
      value_far_out_ = value;
    if (value < bottomless || (value < value_ && trial.norm() > horizon_)) {
      // V that is still falling this far out has no floor.
      const bool is_bottomless = value < bottomless || value_far_out_ - value > 1e-3 * (first_value_ - value);
      if (trial.allFinite()) point_ = trial;
      value_ = is_bottomless ? -infinity : value;
      done_ = true;
    } else if (value < value_) {
      accept(trial, value, gradient);
    } else {
      direction_ *= 0.25;
      reach_ = direction_.norm();
      done_ = ++rejections_ > 24 || is_rounding(gradient_.dot(direction_));
    }
  }

 private:
  [[nodiscard]] bool is_rounding(double change) const {
    return std::abs(change) <= 1e-15 * std::abs(value_) + 1e-22 * first_drop_;
  }

  void accept(Matrix::ConstColXpr trial, double value, Matrix::ConstColXpr gradient) {
    const int slot = stored_ % memory;
    const double curvature = (trial - point_).dot(gradient - gradient_);
    if (curvature > 0.0 && std::isfinite(curvature)) {
      moves_.col(slot) = trial - point_;
      turns_.col(slot) = gradient - gradient_;
      curvatures_[slot] = curvature;
      ++stored_;
    } else {
      stored_ = 0;
    }
    reach_ = std::max(reach_, 2.0 * (trial - point_).norm());
    first_drop_ = first_drop_ == 0.0 ? std::min(value_ - value, 1.0) : first_drop_;
    point_ = trial;
    gradient_ = gradient;
    value_ = value;
    rejections_ = 0;
    aim();
  }

  /// The two-loop recursion.
  void aim() {
    direction_ = -gradient_;
    std::array<double, memory> shares{};
    const int oldest = std::max(0, stored_ - static_cast<int>(std::min<Index>(memory, point_.size() + 1)));
    for (int age = stored_ - 1; age >= oldest; --age) {
      const int slot = age % memory;
      shares[slot] = moves_.col(slot).dot(direction_) / curvatures_[slot];
      direction_ -= shares[slot] * turns_.col(slot);
    }
    if (stored_ > 0) {
      const int newest = (stored_ - 1) % memory;
      direction_ *= curvatures_[newest] / turns_.col(newest).squaredNorm();
    }
    for (int age = oldest; age < stored_; ++age) {
      const int slot = age % memory;
      direction_ += (shares[slot] - turns_.col(slot).dot(direction_) / curvatures_[slot]) * moves_.col(slot);
    }
    double length = direction_.norm();
    if (!(length > 1e-100 && length < 1e100)) length = direction_.stableNorm();
    if (length > reach_ || stored_ == 0) direction_ *= reach_ / length;
    const double slope = gradient_.dot(direction_);
    done_ = (!std::isfinite(slope) && !direction_.allFinite()) || is_rounding(slope);
  }

  Vector point_;
  Vector gradient_;
  Vector direction_;
  Matrix moves_;
  Matrix turns_;
  std::array<double, memory> curvatures_{};
  double value_;
  double reach_;
  double horizon_;
  double first_value_;
  double value_far_out_ = std::numeric_limits<double>::quiet_NaN();
  double first_drop_ = 0.0;
  int stored_ = 0;
  int rejections_ = 0;
  bool done_ = false;
};

}  // namespace

Minima descend(const Descent& descent, const Matrix& starts, const Vector& reach) {
  const auto allowed = [&](Matrix points) {
    if (descent.project) points = descent.project(points);
    return points;
  };
  const Matrix first = allowed(starts);
  const System::Slopes initial = descent.objective(first);
  std::vector<Walker> walkers;
  walkers.reserve(first.cols());
  for (Index w = 0; w < first.cols(); ++w) {
    walkers.emplace_back(first.col(w), initial.value[w], initial.gradient.col(w), reach[w], descent.horizon);
  }
  std::vector<Index> active(walkers.size());
  std::iota(active.begin(), active.end(), 0);
  for (int iteration = 0; iteration < descent.max_iterations; ++iteration) {
    std::erase_if(active, [&](Index w) {
      return walkers[w].done() || (descent.has_arrived && descent.has_arrived(walkers[w].point()));
    });
    if (active.empty()) break;
    Matrix proposals(first.rows(), std::ssize(active));
    for (Index a = 0; a < proposals.cols(); ++a) walkers[active[a]].propose(proposals.col(a));
    const Matrix trials = allowed(std::move(proposals));
    const System::Slopes seen = descent.objective(trials);
    for (Index a = 0; a < trials.cols(); ++a) {
      walkers[active[a]].observe(trials.col(a), seen.value[a], seen.gradient.col(a));
    }
  }
  Minima minima{first, initial.value};
  for (Index w = 0; w < first.cols(); ++w) {
    minima.points.col(w) = walkers[w].point();
    minima.values[w] = walkers[w].value();
  }
  return minima;
}

}  // namespace pathsum
