#pragma once

#include <complex>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pathsum/result.hpp"

namespace pathsum {

/// The box of end points and times that a model answers for.
struct TrainingRange {
  std::vector<Interval> positions;  ///< One per coordinate, or one for all.
  Interval time;
  /// Parameters of the formula to train over. Only an expansion takes any.
  std::map<std::string, Interval> parameters;
};

/// Where a long training keeps its state. The file is removed when training ends.
struct Checkpoint {
  std::filesystem::path path;
  bool resume = false;  ///< Go on from the file if there is one.
};

/// What a query changes in the problem that a model was trained on.
struct Changes {
  std::optional<std::vector<double>> mass;
  Parameters parameters;
};

/// A propagator that was trained once and answers anywhere in its range. Copies share their data, and
/// any number of threads may ask at once.
class Model {
 public:
  static Model load(const std::filesystem::path& path);
  /// `name` appears in messages.
  static Model from_json(const std::string& text, const std::string& name = "the model");
  void save(const std::filesystem::path& path) const;
  [[nodiscard]] std::string to_json() const;

  [[nodiscard]] const Problem& problem() const;
  [[nodiscard]] const TrainingRange& range() const;  ///< With one interval per coordinate.
  /// The method, status, validation_error and loss_history of the training.
  [[nodiscard]] const Result& training() const;

  /// K with its error bar. A point outside the range is refused.
  [[nodiscard]] std::vector<Result> kernel(const std::vector<KernelPoint>& points,
                                           const Changes& changes = {}, const Options& options = {}) const;

  /// K alone, with no cost per point beyond the arithmetic. `from` and `to` hold point after point.
  /// `imag` may be empty for a real potential.
  void evaluate(std::span<const double> from, std::span<const double> to, std::span<const double> time,
                std::span<double> real, std::span<double> imag = {}, const Changes& changes = {},
                const Options& options = {}) const;

  /// An expansion's sum of oscillators as CSV, for use in other code.
  [[nodiscard]] std::string oscillator_table(const Changes& changes = {}) const;

  struct Data;
  explicit Model(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

 private:
  std::shared_ptr<const Data> data_;
};

/// options.method is expansion or generator; automatic takes the expansion in up to 3 dimensions.
Model train(const Problem& problem, const TrainingRange& range, const Options& options = {},
            const std::optional<Checkpoint>& checkpoint = {});

}  // namespace pathsum
