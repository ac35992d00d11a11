#include "generator/trainer.hpp"

#include <algorithm>

#include "generator/least_squares.hpp"
#include "nn/layer.hpp"

namespace pathsum {
namespace {

constexpr std::size_t largest_block = 640;
constexpr std::size_t split_block = 256;
constexpr std::size_t max_jacobian_entries = 30'000'000;
constexpr std::size_t ample_samples = 8192;
constexpr double outlier_limit = 5.0;

using FloatMap = Eigen::Map<Eigen::ArrayXf>;

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// One batch's log weights and Jacobian. Samples are ordered by segment, then by path. Each run of
/// per-coordinate parameters also gets rows for a change common to all coordinates.
class Batch {
 public:
  Batch(const Proposal& proposal, const TrainingSource& source) : proposal_(proposal), source_(source) {
    learned_ = source.segments > 1 ? proposal.own_terms.offset : proposal.lookahead_offset;
    shared_ = learned_ + proposal.own_terms.each + proposal.start_parameters.each;
    const std::size_t each = proposal.own_terms.each + proposal.start_parameters.each;
    coordinates_ = each == 0 ? 0 : (proposal.parameters.size() - proposal.own_terms.offset) / each;
    rows_ = shared_ + (coordinates_ > 1 ? coordinates_ * each : 0);
  }

  [[nodiscard]] std::size_t most_samples() const {
    return std::clamp<std::size_t>(max_jacobian_entries / rows_, 256, std::max(ample_samples, 12 * rows_));
  }
  [[nodiscard]] std::size_t samples() const { return paths_ * source_.segments; }
  [[nodiscard]] double variance() const { return variance_; }
  [[nodiscard]] double bound() const { return bound_; }
  [[nodiscard]] double bound_error() const { return std::sqrt(variance_ / static_cast<double>(paths_)); }
  [[nodiscard]] double operations() const {
    const auto solving =
        static_cast<double>(shared_ * (shared_ > largest_block ? split_block : shared_) + 40 * rows_);
    return 3.0 * source_.operations_per_path * static_cast<double>(paths_) +
           solving * static_cast<double>(samples());
  }

  void draw(std::size_t wanted, const RandomKey& key, Executor& executor) {
    const std::size_t tiles = std::max<std::size_t>(2, wanted / (source_.width * source_.segments));
    paths_ = tiles * source_.width;
    jacobian_.reshape(rows_, padded(samples()));
    log_weights_.resize(samples());
    residuals_.resize(samples());
    records_.resize(executor.workers());
    executor.share_each(
        tiles,
        [&](std::size_t tile, std::size_t worker) {
          source_.draw(key.at_tile(tile), worker, records_[worker]);
          for (std::size_t s = 0; s < source_.segments; ++s)
            store(records_[worker], s, s * paths_ + tile * source_.width);
        },
        [&](std::size_t tile, Parcel& parcel) { carry(tile, parcel); });
    if (source_.group == 0) {
      find_residuals(paths_);
    } else {
      find_grouped_residuals();
    }
  }

  /// Fits the shared parameters, and then each coordinate's own to what is left.
  [[nodiscard]] Eigen::VectorXf step(double radius, Executor& executor) {
    const auto n = static_cast<double>(samples());
    // The prior on a step narrows as the variance falls, or weakly constrained parameters would wander.
    const double per_segment = variance_ / static_cast<double>(source_.segments);
    const double ridge = (4.0 * per_segment + 2.0 * std::sqrt(per_segment)) / n + 1e-12;
    Vector solution(rows_);
    executor.for_each((shared_ + 31) / 32, [&](std::size_t part, std::size_t) {
      prepare_rows(32 * part, std::min(shared_, 32 * (part + 1)));
    });
    const std::size_t blocks = shared_ > largest_block ? (shared_ + split_block - 1) / split_block : 1;
    double freedom = 0.0;
    // The output layer comes last in the parameters, and is fitted first.
    for (std::size_t b = blocks; b-- > 0;) {
      const std::size_t first = b * shared_ / blocks;
      const std::size_t count = (b + 1) * shared_ / blocks - first;
      const JacobianBlock block(jacobian_.view().from_row(first), count, samples(), &executor);
      const JacobianBlock::Fit fit =
          block.fit(residuals_.data(), ridge, radius / std::sqrt(static_cast<double>(blocks)));
      block.subtract(fit.step, residuals_.data());
      solution.segment(static_cast<Index>(first), fit.step.size()) = fit.step;
      freedom += fit.freedom;
    }
    solution.head(shared_) *= n / (n + freedom);
    if (coordinates_ > 1) {
      fit_individually(shared_, proposal_.own_terms.each, ridge, radius, executor, solution);
      fit_individually(shared_ + coordinates_ * proposal_.own_terms.each, proposal_.start_parameters.each,
                       ridge, radius, executor, solution);
    }

    Vector change = Vector::Zero(std::ssize(proposal_.parameters));
    change.head(learned_) = solution.head(learned_);
    visit_per_coordinate([&](std::size_t parameter, std::size_t common, std::size_t own) {
      change[static_cast<Index>(parameter)] =
          solution[static_cast<Index>(common)] + (coordinates_ > 1 ? solution[static_cast<Index>(own)] : 0.0);
    });
    return change.cast<float>();
  }

 private:
  /// Calls visit(parameter, its common row, its own row).
  template <class Visit>
  void visit_per_coordinate(Visit visit) const {
    std::size_t common = learned_;
    for (const Proposal::PerCoordinate& run : {proposal_.own_terms, proposal_.start_parameters}) {
      for (std::size_t p = 0; p < coordinates_ * run.each; ++p) {
        visit(run.offset + p, common + p % run.each, shared_ + run.offset + p - proposal_.own_terms.offset);
      }
      common += run.each;
    }
  }

  void store(const TrainingRecord& record, std::size_t segment, std::size_t column) {
    const auto width = static_cast<Index>(source_.width);
    const Rows<const float> from = record.derivatives.view().from_row(segment * proposal_.parameters.size());
    const Rows<float> to = jacobian_.view().from_column(column);
    std::copy_n(record.log_weights[segment], width, &log_weights_[column]);
    for (std::size_t p = 0; p < learned_; ++p) std::copy_n(from[p], width, to[p]);
    for (std::size_t row = learned_; row < shared_; ++row) std::fill_n(to[row], width, 0.0F);
    visit_per_coordinate([&](std::size_t parameter, std::size_t common, std::size_t own) {
      FloatMap(to[common], width) += Eigen::Map<const Eigen::ArrayXf>(from[parameter], width);
      if (coordinates_ > 1) std::copy_n(from[parameter], width, to[own]);
    });
  }

  void carry(std::size_t tile, Parcel& parcel) {
    for (std::size_t column = tile * source_.width; column < samples(); column += paths_) {
      parcel.carry_in_place(&log_weights_[column], source_.width);
      for (std::size_t row = 0; row < rows_; ++row)
        parcel.carry_in_place(jacobian_[row] + column, source_.width);
    }
  }

  void centre(float* row, std::size_t group) const {
    for (std::size_t first = 0; first < samples(); first += group) {
      FloatMap part(row + first, static_cast<Index>(group));
      part -= part.mean();
    }
  }

  void prepare_rows(std::size_t first, std::size_t last) {
    for (std::size_t row = first; row < last; ++row) {
      centre(jacobian_[row], source_.group == 0 ? paths_ : source_.group);
      if (source_.group != 0) FloatMap(jacobian_[row], emphasis_.size()) *= emphasis_;
    }
  }

  /// Log weights have a long lower tail, and a path through a wall has none at all: both are clipped.
  void find_residuals(std::size_t group) {
    std::vector<double> distances;
    bound_ = 0.0;
    for (std::size_t first = 0; first < samples(); first += group) {
      const std::span<double> part(&log_weights_[first], group);
      std::vector<double> alive;
      std::ranges::copy_if(part, std::back_inserter(alive), [](double w) { return std::isfinite(w); });
      const double middle = alive.empty() ? 0.0 : median(alive);
      for (const double w : alive) distances.push_back(std::abs(w - middle));
      for (double& w : part) w = std::isnan(w) ? 0.0 : w - middle;  // NaN: it had died in an earlier segment
      bound_ += middle * static_cast<double>(group) / static_cast<double>(paths_);
    }
    const double limit = outlier_limit * 1.48 * (distances.empty() ? 0.0 : median(distances)) + 1.0;
    for (std::size_t s = 0; s < samples(); ++s)
      residuals_[s] = static_cast<float>(std::clamp(log_weights_[s], -limit, 2.0 * limit));
    const FloatMap all(residuals_.data(), std::ssize(residuals_));
    bound_ += all.cast<double>().sum() / static_cast<double>(paths_);
    if (source_.has_replays) bound_ -= 2.0 * lead_of_replays();
    centre(residuals_.data(), group);
    variance_ = all.cast<double>().square().sum() / static_cast<double>(paths_) * static_cast<double>(group) /
                static_cast<double>(group - 1);
    if (2 * distances.size() < paths_ / 8) {  // next to nothing survives
      bound_ = -HUGE_VAL;
      variance_ = std::max(variance_, 1e3);
    }
    // If a whole well is in the tail, its paths must keep their order, or nothing is learned there.
    for (std::size_t s = 0; s < samples(); ++s) {
      if (log_weights_[s] < -limit && std::isfinite(log_weights_[s]))
        residuals_[s] -= static_cast<float>(0.5 * std::min(std::log(-log_weights_[s] / limit), 8.0));
    }
    centre(residuals_.data(), group);
  }

  /// What the replayed paths add to the mean log weight. Theirs should fall, as the generator's own should
  /// rise.
  [[nodiscard]] double lead_of_replays() const {
    std::array<double, 2> sums{};
    std::array<double, 2> counts{};
    for (std::size_t s = 0; s < samples(); ++s) {
      const bool is_replay = source_.is_replay(s % paths_ / source_.width);
      sums[is_replay ? 1 : 0] += residuals_[s];
      counts[is_replay ? 1 : 0] += 1.0;
    }
    return (sums[1] - counts[1] * sums[0] / counts[0]) / static_cast<double>(paths_);
  }

  /// Some ends are far harder than others, and would otherwise decide every step by themselves.
  void find_grouped_residuals() {
    const auto group = static_cast<Index>(source_.group);
    emphasis_.resize(std::ssize(residuals_));
    for (Index first = 0; first < emphasis_.size(); first += group) {
      Eigen::ArrayXd part = Eigen::Map<const Eigen::ArrayXd>(&log_weights_[first], group);
      part = part.isFinite().select(part, -1e300);
      const double middle = median({part.begin(), part.end()});
      part = (part - middle).max(-4.0 * (part.maxCoeff() - middle) - 2.0).max(-1e6).min(1e6);
      part -= part.mean();
      const double emphasis = std::pow(1.0 + 4.0 * part.square().mean(), -0.35);
      emphasis_.segment(first, group) = static_cast<float>(emphasis);
      FloatMap(&residuals_[first], group) = (emphasis * part).cast<float>();
    }
    variance_ = FloatMap(residuals_.data(), emphasis_.size()).square().mean();
    bound_ = -0.5 * variance_;  // the gap to ln K, which unlike ln K is alike for all ends
  }

  void fit_individually(std::size_t first, std::size_t each, double ridge, double radius, Executor& executor,
                        Vector& solution) {
    if (each == 0) return;
    const auto fits = executor.share<JacobianBlock::Fit>(coordinates_, [&](std::size_t i, std::size_t) {
      prepare_rows(first + i * each, first + (i + 1) * each);
      return JacobianBlock(jacobian_.view().from_row(first + i * each), each, samples(), nullptr)
          .fit(residuals_.data(), 8.0 * ridge, 0.5 * radius);
    });
    // James and Stein's shrinkage: if the coordinates are alike, all that these fits see is noise.
    const double left = FloatMap(residuals_.data(), std::ssize(residuals_)).square().mean();
    double explained = 1e-300;
    double freedom = 0.0;
    for (const JacobianBlock::Fit& fit : fits) {
      explained += fit.explained;
      freedom += fit.freedom;
    }
    const double share = std::max(0.0, 1.0 - freedom * left / static_cast<double>(samples()) / explained) *
                         std::min(1.0, left / explained);
    for (std::size_t i = 0; i < coordinates_; ++i)
      solution.segment(static_cast<Index>(first + i * each), static_cast<Index>(each)) = share * fits[i].step;
  }

  const Proposal& proposal_;
  const TrainingSource& source_;
  std::size_t learned_;  ///< Network parameters in play.
  std::size_t shared_;
  std::size_t coordinates_;
  std::size_t rows_;
  std::size_t paths_ = 0;
  Buffer<float> jacobian_;
  std::vector<double> log_weights_;
  std::vector<float> residuals_;
  Eigen::ArrayXf emphasis_;
  std::vector<TrainingRecord> records_;
  double variance_ = 0.0;
  double bound_ = 0.0;
};

/// Judges from the variances so far whether to go on, and with how many samples.
class Schedule {
 public:
  Schedule(const TrainingGoal& goal, std::size_t segments, const TrainingState& state)
      : goal_(goal), segments_(static_cast<double>(segments)), operations_before_(state.operations) {}

  bool goes_on(const Batch& batch, TrainingState& state) {
    constexpr std::size_t span = 3;
    recent_.push_back(state.variance);
    if (++iterations_ < goal_.min_iterations) return true;
    if (state.operations - operations_before_ > std::max(goal_.free_operations, cost(state.variance)))
      return false;
    if (state.variance < goal_.enough_variance || state.operations > goal_.max_operations) return false;
    const bool is_healthy = state.variance < goal_.healthy_variance;
    if (is_healthy && cost(state.variance) < 4.0 * batch.operations()) return false;
    if (recent_.size() <= span) return true;
    const double earlier = recent_[recent_.size() - 1 - span];
    if (state.variance < 0.85 * earlier)
      return !is_healthy || cost(earlier) - cost(state.variance) > span * batch.operations();
    // Stalled. What is left may be the noise of the steps, which more samples lower.
    if (is_healthy && 0.15 * cost(state.variance) < 2.0 * span * batch.operations()) return false;
    recent_ = {state.variance};
    const bool was_useless = state.variance > 0.93 * at_last_stall_;
    useless_stalls_ = was_useless ? useless_stalls_ + 1 : 0;
    at_last_stall_ = std::min(at_last_stall_, state.variance);
    state.samples = std::min(2 * state.samples, batch.most_samples());
    // A stall may be chance, so training goes on while it has cost little beside the sampling to come.
    const bool is_cheap = is_healthy && 6.0 * state.operations < cost(state.variance);
    return useless_stalls_ < (is_healthy ? 1 : 2) + (is_cheap ? 2 : 0);
  }

 private:
  [[nodiscard]] double cost(double variance) const {
    // What cuts can't predict makes a resampled path's variance a few times its log weight's.
    constexpr double resampling_factor = 4.0;
    const double relative = segments_ * std::expm1(std::min(variance / segments_, 30.0));
    return goal_.worth * (goal_.can_resample ? std::min(relative, resampling_factor * variance) : relative);
  }

  const TrainingGoal& goal_;
  double segments_;
  double operations_before_;
  std::vector<double> recent_;
  int iterations_ = 0;
  int useless_stalls_ = 0;
  double at_last_stall_ = HUGE_VAL;
};

}  // namespace

void train(Proposal& proposal, const TrainingSource& source, const TrainingGoal& goal, const RandomKey& key,
           Executor& executor, TrainingState& state, const std::function<void()>& after_iteration) {
  Batch batch(proposal, source);
  Schedule schedule(goal, source.segments, state);
  Eigen::Map<Eigen::VectorXf> parameters(proposal.parameters.data(), std::ssize(proposal.parameters));
  Eigen::VectorXf last_step;
  double last_error = 0.0;
  int setbacks = 0;
  for (int round = 0;; ++round) {
    executor.report("training", 1.0 - std::pow(0.93, round));
    batch.draw(std::min(state.samples, batch.most_samples()), key.branch(state.iterations++), executor);
    state.operations += batch.operations();
    const bool is_rougher =
        batch.variance() > 1.3 * state.variance && batch.bound() < state.bound + last_error;
    const bool is_worse = is_rougher ||
                          !(batch.bound() > state.bound - 4.0 * last_error - 0.05 * state.variance) ||
                          !std::isfinite(batch.variance());
    if (last_step.size() > 0 && is_worse && setbacks < 4) {
      if (executor.should_stop()) return;  // the batch may have been cut short
      const float kept = ++setbacks < 4 ? 0.3F : 0.0F;
      parameters -= (1.0F - kept) * last_step;
      last_step *= kept;
      state.radius = std::max(0.5 * state.radius, 0.02);
      continue;
    }
    const bool has_gained =
        batch.variance() < 0.97 * state.variance || batch.bound() > state.bound + 2.0 * last_error;
    if (setbacks == 0) state.radius = std::clamp((has_gained ? 1.25 : 0.85) * state.radius, 0.05, 2.5);
    setbacks = 0;
    state.variance = batch.variance();
    state.bound = batch.bound();
    state.history.push_back(state.variance);
    last_error = batch.bound_error();
    if (after_iteration) after_iteration();
    if (!schedule.goes_on(batch, state) || executor.should_stop()) return;
    const Eigen::VectorXf before = parameters;
    parameters += batch.step(state.radius, executor);
    if (proposal.start)
      proposal.start->keep_wells_alive(
          std::span(proposal.parameters).subspan(proposal.start_parameters.offset));
    last_step = parameters - before;
  }
}

}  // namespace pathsum
