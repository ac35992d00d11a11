#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "expansion/expansion.hpp"
#include "potential/formula.hpp"
#include "sample/saved_generator.hpp"
#include "solve/existence.hpp"
#include "solve/input.hpp"
#include "solve/model_data.hpp"
#include "solve/verdict.hpp"

namespace pathsum {
namespace {

constexpr double default_training_tolerance = 0.003;

void check_interval(std::string_view name, const Interval& interval, bool may_be_a_point) {
  if (std::isfinite(interval.high - interval.low) &&
      (interval.low < interval.high || (may_be_a_point && interval.low == interval.high)))
    return;
  throw InputError(fmt::format("The {} {:g}:{:g} must be finite, and go from low to high.", name,
                               interval.low, interval.high));
}

void require_inside(std::string_view name, double value, const Interval& range) {
  const double slack = 1e-12 * (std::abs(range.low) + std::abs(range.high));
  if (value >= range.low - slack && value <= range.high + slack) return;
  throw InputError(fmt::format("The {} {:g} is outside the model's trained range, {:g} to {:g}.", name, value,
                               range.low, range.high));
}

/// For every `stride`-th value from `first`. A closed form costs no more than a careless check.
void require_all_inside(std::string_view name, std::span<const double> values, std::size_t first,
                        std::size_t stride, const Interval& range) {
  for (std::size_t n = first; n < values.size(); n += stride) {
    if (!(values[n] >= range.low && values[n] <= range.high)) [[unlikely]]
      require_inside(name, values[n], range);
  }
}

/// A question to a model, checked against what the model was trained for.
class Asking {
 public:
  Asking(const Model::Data& data, const Changes& changes, const Options& options)
      : data_(data),
        changes_(changes),
        options_(options),
        length_(changes.mass ? lengths_for(data.problem, *changes.mass, data.length.size()) : data.length) {
    for (const auto& [name, value] : changes.parameters) {
      const auto fixed = data.problem.parameters.find(name);
      if (data.range.parameters.contains(name) ||
          (fixed != data.problem.parameters.end() && fixed->second == value))
        continue;
      throw InputError(
          fmt::format("The model was not trained over a range of '{}', so it can't be changed.", name));
    }
    for (const auto& [name, range] : data.range.parameters) {
      const auto given = changes.parameters.find(name);
      if (given == changes.parameters.end() || given->second.imag() != 0.0) {
        throw InputError(fmt::format(
            "The model was trained over a range of '{}'; choose a real value with --set {}=...", name, name));
      }
      require_inside(fmt::format("value of {},", name), given->second.real(), range);
      parameters_[name] = given->second.real();
    }
    if (data.trained.training.method == Method::generator && length_ != data.length) {
      throw InputError("A saved generator answers only at the mass that it was trained for.");
    }
  }

  /// Returns the times as betas.
  std::span<const double> check(std::span<const double> from, std::span<const double> to,
                                std::span<const double> time) {
    const std::size_t d = data_.range.positions.size();
    if (from.size() != d * time.size() || to.size() != from.size()) {
      throw InputError(fmt::format("For {} times in {} dimensions, {} and {} positions were given.",
                                   time.size(), d, from.size(), to.size()));
    }
    require_all_inside("time", time, 0, 1, data_.range.time);
    for (std::size_t i = 0; i < d; ++i) {
      require_all_inside("position", from, i, d, data_.range.positions[i]);
      require_all_inside("position", to, i, d, data_.range.positions[i]);
    }
    if (data_.problem.hbar == 1.0) return time;
    for (const double t : time) betas_.push_back(t / data_.problem.hbar);
    return betas_;
  }

  ModelQuery query() {
    const auto study = [this] {
      if (!executor_) executor_.emplace(options_);
      Study asked = data_.study(changes_, options_, *executor_);
      asked.tolerance = default_log_tolerance(asked);
      return asked;
    };
    return {length_, parameters_, study, options_};
  }

 private:
  const Model::Data& data_;
  const Changes& changes_;
  const Options& options_;
  Vector length_;
  std::map<std::string, double> parameters_;
  std::vector<double> betas_;
  std::optional<Executor> executor_;
};

}  // namespace

Model::Data::Data(Problem given_problem, TrainingRange given_range)
    : problem(std::move(given_problem)), range(std::move(given_range)) {
  for (const auto& [name, interval] : range.parameters) {
    check_interval("range of " + name, interval, false);
    problem.parameters[name] = 0.5 * (interval.low + interval.high);
  }
  const System system = make_system(problem);
  const auto* formula = dynamic_cast<const FormulaPotential*>(system.potential.get());
  for (const auto& [name, interval] : range.parameters) {
    if (formula == nullptr || !formula->parameters_used().contains(name))
      throw InputError(fmt::format("The potential has no parameter '{}' to train over.", name));
  }
  length = system.length;
  is_complex = system.traits().is_complex;
  range.positions = per_coordinate("The range", range.positions, length.size());
  for (const Interval& interval : range.positions) check_interval("range", interval, false);
  check_interval("time window", range.time, true);
  require_positive("The time", range.time.low);
  const TrainingBox scaled = box();
  if ((scaled.low.array() < system.low.array() || scaled.high.array() > system.high.array()).any()) {
    throw InputError("The range must lie inside the domain.");
  }
}

TrainingBox Model::Data::box() const {
  TrainingBox scaled{
      length, length, {range.time.low / problem.hbar, range.time.high / problem.hbar}, range.parameters};
  for (Index i = 0; i < length.size(); ++i) {
    scaled.low[i] = range.positions[i].low / length[i];
    scaled.high[i] = range.positions[i].high / length[i];
  }
  return scaled;
}

Study Model::Data::study(const Changes& changes, const Options& options, Executor& executor) const {
  Problem changed = problem;
  changed.mass = changes.mass.value_or(problem.mass);
  for (const auto& [name, value] : changes.parameters) changed.parameters[name] = value;
  Study made = make_study(changed, options, executor);
  const TrainingBox scaled = box();
  const Vector rescaling = length.cwiseQuotient(made.system.length);
  const Vector inset = 1e-6 * (scaled.high - scaled.low);
  survey_for_kernels(made, {{(scaled.low + inset).cwiseProduct(rescaling),
                             (scaled.high - inset).cwiseProduct(rescaling), scaled.beta.high}});
  made.tolerance = options.tolerance.value_or(default_training_tolerance);
  return made;
}

const Problem& Model::problem() const { return data_->problem; }
const TrainingRange& Model::range() const { return data_->range; }
const Result& Model::training() const { return data_->trained.training; }

std::vector<Result> Model::kernel(const std::vector<KernelPoint>& points, const Changes& changes,
                                  const Options& options) const {
  if (options.tolerance) require_positive("The tolerance", *options.tolerance);
  if (options.method != Method::automatic && options.method != training().method) {
    throw InputError(fmt::format("The model holds a {}, so the method can't be {}.",
                                 name_of(training().method), name_of(options.method)));
  }
  const Stopwatch clock;
  std::vector<KernelPoint> full;
  std::vector<double> from;
  std::vector<double> to;
  std::vector<double> time;
  for (const KernelPoint& point : points) {
    full.push_back(spelled_out(point, data_->length.size()));
    from.insert(from.end(), full.back().from.begin(), full.back().from.end());
    to.insert(to.end(), full.back().to.begin(), full.back().to.end());
    time.push_back(point.time);
  }
  Asking asking(*data_, changes, options);
  const std::span<const double> betas = asking.check(from, to, time);
  std::vector<Result> results = data_->trained.propagator->kernel(from, to, betas, asking.query());
  const double seconds = clock.seconds() / static_cast<double>(points.size());
  for (std::size_t p = 0; p < results.size(); ++p) {
    results[p].point = std::move(full[p]);
    results[p].seconds = seconds;
    drop_non_finite(results[p]);
    derive_fields(data_->problem, results[p]);
  }
  return results;
}

void Model::evaluate(std::span<const double> from, std::span<const double> to, std::span<const double> time,
                     std::span<double> real, std::span<double> imag, const Changes& changes,
                     const Options& options) const {
  if (real.size() != time.size() || (imag.size() != time.size() && (data_->is_complex || !imag.empty()))) {
    throw InputError(
        "The output needs one entry per point, and for a complex potential an imaginary part too.");
  }
  Asking asking(*data_, changes, options);
  const std::span<const double> betas = asking.check(from, to, time);
  data_->trained.propagator->evaluate(from, to, betas, real, imag, asking.query());
}

std::string Model::oscillator_table(const Changes& changes) const {
  const Options options;
  return data_->trained.propagator->oscillator_table(Asking(*data_, changes, options).query());
}

Model train(const Problem& problem, const TrainingRange& range, const Options& options,
            const std::optional<Checkpoint>& checkpoint) {
  const Stopwatch clock;
  const auto data = std::make_shared<Model::Data>(problem, range);
  const bool suits_expansion = data->length.size() <= expansion::max_dimensions && problem.domain.empty();
  const Method method = options.method == Method::automatic
                            ? (suits_expansion ? Method::expansion : Method::generator)
                            : options.method;
  if (method != Method::expansion && method != Method::generator)
    throw InputError("Only the expansion and the generator can be trained.");
  if (method == Method::expansion && !suits_expansion) {
    throw InputError(fmt::format("An expansion takes at most {} coordinates and no walls; use the generator.",
                                 expansion::max_dimensions));
  }
  if (method == Method::generator && !range.parameters.empty())
    throw InputError("Only an expansion can be trained over a parameter.");

  Executor executor(options);
  const Study study = data->study({}, options, executor);
  if (method == Method::expansion) {
    data->trained = expansion::train(study, data->box(), [&](const Parameters& values) {
      return data->study({.parameters = values}, options, executor);
    });
  } else {
    data->trained = generator::train(study, data->box(), checkpoint, scope_to_json(*data));
  }
  data->trained.training.seconds = clock.seconds();
  return Model(data);
}

}  // namespace pathsum
