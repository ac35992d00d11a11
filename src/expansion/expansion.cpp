#include "expansion/expansion.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "expansion/default_recipe.hpp"
#include "expansion/storage.hpp"
#include "expansion/training.hpp"
#include "stats/estimates.hpp"
#include "store/model_file.hpp"

namespace pathsum::expansion {
namespace {

/// The paper's closed form is off by per cents, so its check needs no finer slices than this.
constexpr double paper_precision = 0.002;

double precision_for(const Study& study) {
  return study.options.recipe == Recipe::paper ? study.options.tolerance.value_or(paper_precision)
                                               : study.tolerance;
}

Region region_of(const TrainingBox& box, const Position& length) {
  return {.dimensions = box.low.size(),
          .low = padded(box.low) * length,
          .high = padded(box.high) * length,
          .beta = box.beta,
          .parameters = std::ssize(box.parameters)};
}

void mark_missed(Result& result, std::string warning) {
  result.status = Status::unreliable;
  result.warnings.push_back(std::move(warning));
}

class SavedExpansion final : public Propagator {
 public:
  SavedExpansion(Expansion expansion, std::map<std::string, Interval> parameters)
      : expansion_(std::move(expansion)), parameters_(std::move(parameters)) {
    if (!expansion_.oscillators || parameters_.empty())
      usual_ = std::make_shared<Windows>(expansion_.windows_at(expansion_.length, Setting::Zero()));
  }

  [[nodiscard]] nlohmann::json to_json() const override { return expansion_to_json(expansion_); }

  [[nodiscard]] std::vector<Result> kernel(std::span<const double> from, std::span<const double> to,
                                           std::span<const double> beta,
                                           const ModelQuery& query) const override {
    const PointList points{from, to, beta, setting_of(query)};
    const std::shared_ptr<const Windows> windows = windows_for(query);
    const Accuracy accuracy = is_trained_mass(query) ? expansion_.accuracy : measured_at(query);
    std::vector<Result> results(beta.size());
    for (std::size_t w = 0; w < windows->size(); ++w) {
      const GaussianSum& sum = (*windows)[w];
      std::vector<std::size_t> numbers;
      std::vector<Probe> probes;
      for (std::size_t p = 0; p < beta.size(); ++p) {
        if (window_of(*windows, beta[p]) != w) continue;
        numbers.push_back(p);
        probes.push_back(points.probe(p, expansion_.region.dimensions));
      }
      const ComplexVector values = sum.relative(probes);
      for (Index n = 0; n < values.size(); ++n) {
        results[numbers[n]] = kernel_result(values[n], accuracy.bar(std::abs(values[n])),
                                            sum.log_peak(probes[n]), sum.is_complex);
      }
    }
    for (Result& result : results) {
      result.neurons = expansion_.neurons();
      const std::optional<double>& tolerance = query.options.tolerance;
      if (!tolerance || (result.log_kernel && result.log_kernel->error() <= *tolerance)) continue;
      mark_missed(result,
                  "The expansion's error in ln K is above the tolerance here; loosen --tolerance, "
                  "train with a smaller one, or use the generator.");
    }
    return results;
  }

  void evaluate(std::span<const double> from, std::span<const double> to, std::span<const double> beta,
                std::span<double> real, std::span<double> imag, const ModelQuery& query) const override {
    expansion::evaluate(*windows_for(query), {from, to, beta, setting_of(query)}, real, imag, query.options);
  }

  [[nodiscard]] std::string oscillator_table(const ModelQuery& query) const override {
    if (!expansion_.oscillators) return gaussian_table(*windows_for(query), setting_of(query));
    return expansion_.oscillators->table(expansion_.region, padded(query.length), setting_of(query));
  }

 private:
  [[nodiscard]] bool is_trained_mass(const ModelQuery& query) const {
    return ((padded(query.length) - expansion_.length).abs() <= 1e-12 * expansion_.length).all();
  }

  [[nodiscard]] Setting setting_of(const ModelQuery& query) const {
    Setting setting = Setting::Zero();
    Index p = 0;
    for (const auto& [name, range] : parameters_) setting[p++] = reduced(range, query.parameters.at(name));
    return setting;
  }

  [[nodiscard]] std::shared_ptr<const Windows> windows_for(const ModelQuery& query) const {
    if (usual_ && is_trained_mass(query)) return usual_;
    if (!expansion_.oscillators) {
      throw InputError(
          "This expansion was fitted to K at one mass; train again at the new mass, or use --recipe paper, "
          "which serves any.");
    }
    return std::make_shared<Windows>(expansion_.windows_at(padded(query.length), setting_of(query)));
  }

  [[nodiscard]] Accuracy measured_at(const ModelQuery& query) const {
    Region region = expansion_.region;
    region.parameters = 0;
    const Scenes scenes(query.study(), region);
    PathIntegrals integrals(scenes, region, paper_precision);
    Draws draws(RandomKey{query.options.seed}.branch(1));
    return measure_oscillators(expansion_, scenes, 0, setting_of(query), integrals, draws);
  }

  Expansion expansion_;
  std::map<std::string, Interval> parameters_;
  /// The form to evaluate at the trained mass, unless it depends on the query.
  std::shared_ptr<const Windows> usual_;
};

/// The smallest region that holds the probes, with a margin of their paths' own spread.
Region region_around(const Study& study, std::span<const Probe> probes) {
  Region region{study.system.dimensions(), probes[0].from, probes[0].from, {probes[0].beta, probes[0].beta}};
  for (const Probe& probe : probes) {
    region.low = region.low.min(probe.from).min(probe.to);
    region.high = region.high.max(probe.from).max(probe.to);
    region.beta = {std::min(region.beta.low, probe.beta), std::max(region.beta.high, probe.beta)};
  }
  const Position margin = 0.25 * std::sqrt(region.beta.low) * padded(study.system.length);
  region.low -= margin;
  region.high += margin;
  return region;
}

/// The closed form's value at a probe, with its miss of a fresh estimate there as the error.
Result checked_value(const GaussianSum& sum, const Probe& probe, PathIntegrals& integrals, double precision,
                     Draws& draws) {
  const Sample fresh = integrals.estimate({probe}, Vector::Constant(1, precision), draws)[0];
  const Complex fitted = sum.relative(std::span(&probe, 1))[0];
  const Complex ratio = fitted / sum.relative(fresh);
  const double error = std::hypot(std::abs(ratio - 1.0), fresh.statistical, fresh.systematic);
  Result result = kernel_result(ratio * std::polar(1.0, fresh.log_kernel.imag()), error,
                                fresh.log_kernel.real(), sum.is_complex);
  if (!result.log_kernel)
    mark_missed(result, "K is lost in the expansion's error here; use the default recipe or the generator.");
  result.paths = integrals.paths();
  return result;
}

}  // namespace

TrainedPropagator train(const Study& study, const TrainingBox& box, const StudyMaker& study_at) {
  if (std::ssize(box.parameters) > max_parameters)
    throw InputError(fmt::format("An expansion can be trained over at most {} parameters.", max_parameters));
  const Region region = region_of(box, padded(study.system.length));
  Scenes scenes(study, region, [&](const Setting& setting) {
    Parameters values;
    Index p = 0;
    for (const auto& [name, range] : box.parameters)
      values[name] = middle(range) + half_width(range) * setting[p++];
    return study_at(values);
  });
  PathIntegrals integrals(scenes, region, precision_for(study));
  Draws draws(RandomKey{study.options.seed});
  Training training = train_expansion(scenes, region, integrals, {study.tolerance}, draws);

  const Estimate& error = training.expansion.accuracy.largest;
  Result result{.method = Method::expansion,
                .paths = integrals.paths(),
                .neurons = training.expansion.neurons(),
                .validation_error = error,
                .relative_sum_error = training.relative_sum_error,
                .loss_history = std::move(training.losses)};
  const bool takes_any_error = study.options.recipe == Recipe::paper && !study.options.tolerance;
  if (const std::optional<std::string>& reason = study.executor.stop_reason()) {
    mark_missed(result, *reason);
  } else if (!takes_any_error && error.value > study.tolerance) {
    mark_missed(result,
                fmt::format("The expansion reached an error of {:.2g} of the peak, above the tolerance "
                            "of {:.2g}; loosen --tolerance, or narrow the range or the times.",
                            error.value, study.tolerance));
  }
  return {std::make_shared<SavedExpansion>(std::move(training.expansion), box.parameters), std::move(result)};
}

std::shared_ptr<const Propagator> load(const nlohmann::json& contents, const TrainingBox& box) {
  require_intact(
      box.low.size() >= 1 && box.low.size() <= max_dimensions && std::ssize(box.parameters) <= max_parameters,
      "an expansion can't have this many coordinates or parameters");
  require_intact(box.beta.low > 0.0 && box.beta.low <= box.beta.high && std::isfinite(box.beta.high),
                 "the expansion's times are out of range");
  return std::make_shared<SavedExpansion>(expansion_from_json(contents, region_of(box, Position::Ones())),
                                          box.parameters);
}

std::vector<Result> kernel(const Study& study, const std::vector<Ends>& points) {
  const Position length = padded(study.system.length);
  std::vector<Probe> probes;
  probes.reserve(points.size());
  for (const Ends& ends : points)
    probes.push_back({padded(ends.from) * length, padded(ends.to) * length, ends.beta});
  const Region region = region_around(study, probes);
  Scenes scenes(study, region);
  PathIntegrals integrals(scenes, region, 0.5 * precision_for(study));
  Draws draws(RandomKey{study.options.seed});
  std::vector<Result> results;
  if (study.options.recipe == Recipe::paper) {
    const Training training = train_expansion(scenes, region, integrals, {study.tolerance}, draws);
    const Windows windows = training.expansion.windows_at(length, Setting::Zero());
    for (const Probe& probe : probes) {
      const GaussianSum& sum = windows[window_of(windows, probe.beta)];
      results.push_back(checked_value(sum, probe, integrals, 0.3 * precision_for(study), draws));
      results.back().neurons = training.expansion.neurons();
      results.back().relative_sum_error = training.relative_sum_error;
    }
    return results;
  }
  // The tolerance is on ln K, which a form fitted to a share of the peak misses wherever K is small.
  for (const Probe& probe : probes) {
    Result& result = results.emplace_back();
    for (const double share : {0.3, 0.2, 0.15}) {
      const GaussianSum sum = fit_at(scenes, probe, integrals, share * study.tolerance, draws);
      result = checked_value(sum, probe, integrals, share * study.tolerance, draws);
      result.neurons = 1;
      if (!result.log_kernel || result.log_kernel->error() <= study.tolerance || study.executor.should_stop())
        break;
    }
  }
  return results;
}

}  // namespace pathsum::expansion
