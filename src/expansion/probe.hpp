#pragma once

#include <vector>

#include "lanes/random.hpp"
#include "linalg/matrix.hpp"
#include "pathsum/problem.hpp"

/// The vocabulary of this folder. Positions are in x and times are beta, so that a closed form needs no
/// conversion when it is asked.
namespace pathsum::expansion {

inline constexpr Index max_parameters = 3;

/// Coordinates beyond the problem's stay zero.
using Position = Eigen::Array3d;
/// The parameters that are trained over, each mapped to [-1, 1].
using Setting = Eigen::Array3d;

/// One argument of K.
struct Probe {
  Position from = Position::Zero();
  Position to = Position::Zero();
  double beta = 0.0;
  Setting setting = Setting::Zero();
  std::size_t scene = 0;  ///< Which of the sampled potentials has that setting.
};

/// An estimate of K from sampled paths.
struct Sample {
  Probe probe;
  Complex log_kernel;
  double statistical = 0.0;  ///< Relative to |K|, as is the next.
  double systematic = 0.0;
};

/// Where a closed form must hold.
struct Region {
  Index dimensions = 1;
  Position low = Position::Zero();
  Position high = Position::Zero();
  Interval beta;
  Index parameters = 0;
  /// Only from = to, which is all that a trace needs.
  bool is_diagonal = false;

  [[nodiscard]] Position clamped(const Position& x) const { return x.max(low).min(high); }
  [[nodiscard]] Position centre() const { return 0.5 * (low + high); }
};

inline double middle(const Interval& interval) { return 0.5 * (interval.low + interval.high); }
inline double half_width(const Interval& interval) { return 0.5 * (interval.high - interval.low); }

/// Maps the interval to [-1, 1], and an interval of one point to 0.
inline double reduced(const Interval& interval, double value) {
  return interval.high > interval.low ? (value - middle(interval)) / half_width(interval) : 0.0;
}

inline Position padded(const Vector& vector, double filler = 0.0) {
  Position position = Position::Constant(filler);
  for (Index i = 0; i < std::min(vector.size(), position.size()); ++i) position[i] = vector[i];
  return position;
}

/// One stream of random numbers, read in order.
class Draws {
 public:
  explicit Draws(const RandomKey& key) : key_(key) {}

  double uniform();  ///< In (0, 1].
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  double normal();
  std::size_t below(std::size_t count);
  /// `count` indices in proportion to the weights, evenly spread and in rising order.
  std::vector<std::size_t> in_proportion(const Vector& weights, std::size_t count);
  /// A key for a batch of paths that no other batch shares.
  RandomKey fresh_key() { return key_.branch(branches_++); }

 private:
  RandomKey key_;
  std::vector<float> store_;
  std::uint64_t refills_ = 0;
  std::uint64_t branches_ = 0;
};

}  // namespace pathsum::expansion
