#include "potential/callback.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "potential/lowering.hpp"

namespace pathsum {
namespace {

/// Enough points to hide the microseconds that one call into NumPy costs.
constexpr std::size_t preferred_batch = 2048;
/// Differences multiply the points by 2 d + 1, so a long batch is cut to keep a call within 32 MB.
constexpr std::size_t max_numbers_per_call = std::size_t{1} << 22;
/// The cost is unknown; this is that of a short NumPy expression.
constexpr double operations_per_evaluation = 200.0;
/// The cube root of the machine epsilon balances rounding against truncation.
constexpr double relative_step = 6e-6;

double step_at(double x) { return relative_step * std::max(1.0, std::abs(x)); }

/// One-sided where V is undefined or infinite on the other side, as it may be next to a wall.
double slope(double below, double centre, double above, double step) {
  if (!std::isfinite(below)) return (above - centre) / step;
  if (!std::isfinite(above)) return (centre - below) / step;
  return (above - below) / (2.0 * step);
}

class CallbackPotential final : public Potential {
 public:
  explicit CallbackPotential(const Callback& callback) : callback_(callback) {
    const std::size_t evaluations = callback.gradient ? 2 : 2 * callback.dimensions + 1;
    traits_ = {.dimensions = callback.dimensions,
               .operations = operations_per_evaluation * static_cast<double>(evaluations),
               .preferred_batch = preferred_batch,
               .is_thread_safe = callback.is_thread_safe};
  }

  [[nodiscard]] const PotentialTraits& traits() const override { return traits_; }

  void evaluate(const PotentialBatch& batch) const override {
    const std::size_t d = traits_.dimensions;
    const bool takes_differences = batch.gradient[0] && !callback_.gradient;
    const std::size_t numbers_per_point = takes_differences ? d * (2 * d + 1) : d;
    const std::size_t chunk = std::max<std::size_t>(1, max_numbers_per_call / numbers_per_point);
    for (std::size_t first = 0; first < batch.points; first += chunk) {
      const std::size_t count = std::min(chunk, batch.points - first);
      double* values = batch.value[0] != nullptr ? batch.value[0] + first : nullptr;
      const Rows<double> gradient = batch.gradient[0] ? batch.gradient[0].from_column(first) : Rows<double>{};
      std::vector<double> points = point_after_point(batch.x.from_column(first), count);
      if (takes_differences) {
        by_differences(std::move(points), values, gradient);
        continue;
      }
      if (values != nullptr) callback_.value(points, {values, count});
      if (gradient) by_gradient(points, gradient);
    }
  }

 private:
  [[nodiscard]] std::vector<double> point_after_point(Rows<const double> x, std::size_t count) const {
    const std::size_t d = traits_.dimensions;
    std::vector<double> points(count * d);
    for (std::size_t k = 0; k < d; ++k) {
      for (std::size_t n = 0; n < count; ++n) points[n * d + k] = x[k][n];
    }
    return points;
  }

  void by_gradient(const std::vector<double>& points, Rows<double> gradient) const {
    const std::size_t d = traits_.dimensions;
    const std::size_t count = points.size() / d;
    std::vector<double> slopes(points.size());
    callback_.gradient(points, slopes);
    for (std::size_t k = 0; k < d; ++k) {
      for (std::size_t n = 0; n < count; ++n) gradient[k][n] = slopes[n * d + k];
    }
  }

  /// One call on 2 d + 1 copies of the points: as they are, then moved down and up each coordinate.
  void by_differences(std::vector<double> points, double* values, Rows<double> gradient) const {
    const std::size_t d = traits_.dimensions;
    const std::size_t size = points.size();
    const std::size_t count = size / d;
    points.resize(size * (2 * d + 1));
    for (std::size_t k = 0; k < d; ++k) {
      double* below = points.data() + (2 * k + 1) * size;
      double* above = below + size;
      std::copy_n(points.data(), size, below);
      std::copy_n(points.data(), size, above);
      for (std::size_t at = k; at < size; at += d) {
        below[at] -= step_at(points[at]);
        above[at] += step_at(points[at]);
      }
    }
    std::vector<double> found(count * (2 * d + 1));
    callback_.value(points, found);
    if (values != nullptr) std::copy_n(found.data(), count, values);
    for (std::size_t k = 0; k < d; ++k) {
      const double* below = found.data() + (2 * k + 1) * count;
      const double* above = below + count;
      for (std::size_t n = 0; n < count; ++n) {
        gradient[k][n] = slope(below[n], found[n], above[n], step_at(points[n * d + k]));
      }
    }
  }

  Callback callback_;
  PotentialTraits traits_;
};

}  // namespace

std::shared_ptr<const Potential> make_callback_potential(const Callback& callback) {
  if (!callback.value) throw InputError("The callback has no function for the value of the potential.");
  if (callback.dimensions < 1 || callback.dimensions > max_dimensions) {
    throw InputError(
        fmt::format("A callback takes 1 to {} dimensions, not {}.", max_dimensions, callback.dimensions));
  }
  return std::make_shared<CallbackPotential>(callback);
}

}  // namespace pathsum
