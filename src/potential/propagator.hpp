#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <span>

#include "pathsum/model.hpp"
#include "potential/study.hpp"

namespace pathsum {

/// The box that a model is trained over, in the system's coordinates.
struct TrainingBox {
  Vector low;
  Vector high;
  Interval beta;
  std::map<std::string, Interval> parameters;
};

/// Builds the study, survey included, for other values of some of the formula's parameters.
using StudyMaker = std::function<Study(const Parameters&)>;

/// A question to a model, already checked against its range.
struct ModelQuery {
  /// x = length * u at the masses asked for.
  const Vector& length;
  /// A value for each parameter that was trained over.
  const std::map<std::string, double>& parameters;
  /// The problem as asked. It costs a survey, so a closed form at its trained mass does without.
  std::function<Study()> study;
  const Options& options;
};

/// What a method keeps in a model. Positions are in x, not in the system's coordinates.
class Propagator {
 public:
  virtual ~Propagator() = default;

  [[nodiscard]] virtual nlohmann::json to_json() const = 0;

  /// `from` and `to` hold point after point. Sets method, kernel and, where K is not lost in its error
  /// bar, log_kernel; also the status and warnings.
  [[nodiscard]] virtual std::vector<Result> kernel(std::span<const double> from, std::span<const double> to,
                                                   std::span<const double> beta,
                                                   const ModelQuery& query) const = 0;

  /// K without error bars; `imag` may be empty.
  virtual void evaluate(std::span<const double> from, std::span<const double> to,
                        std::span<const double> beta, std::span<double> real, std::span<double> imag,
                        const ModelQuery& query) const = 0;

  [[nodiscard]] virtual std::string oscillator_table(const ModelQuery& query) const = 0;
};

struct TrainedPropagator {
  std::shared_ptr<const Propagator> propagator;
  Result training;  ///< With method, status, warnings, validation_error and loss_history.
};

}  // namespace pathsum
