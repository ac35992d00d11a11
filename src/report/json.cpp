#include <nlohmann/json.hpp>

#include "pathsum/report.hpp"
#include "report/fields.hpp"
#include "stats/estimates.hpp"
#include "store/problem_json.hpp"

namespace pathsum {
namespace {

using Json = nlohmann::ordered_json;

Json as_json(const Estimate& estimate) {
  Json out{{"value", estimate.value}};
  if (estimate.imag) out["imag"] = *estimate.imag;
  out["error"] = estimate.error();
  out["statistical"] = estimate.statistical;
  out["systematic"] = estimate.systematic;
  return out;
}

Json as_json(const Density& density) {
  Json out{{"x", density.x}, {"value", density.value}, {"error", density.error}};
  if (!density.imag.empty()) out["imag"] = density.imag;
  return out;
}

template <class T>
void add_if_set(Json& out, const char* key, const std::optional<T>& value) {
  if (value) out[key] = *value;
}

Json as_json(const Result& result, double hbar) {
  Json out;
  if (result.method != Method::automatic) out["method"] = name_of(result.method);
  if (result.point) {
    out["from"] = result.point->from;
    out["to"] = result.point->to;
    out["time"] = result.point->time;
  }
  add_if_set(out, "beta", result.beta);
  add_if_set(out, "temperature", result.temperature);
  out["status"] = name_of(result.status);
  out["warnings"] = result.warnings;
  out["seconds"] = result.seconds;
  for (const Field& field : result_fields) {
    if (const auto& estimate = result.*field.member) out[std::string(field.key)] = as_json(*estimate);
  }
  if (result.point && result.variational_bound)
    out["variational_free_energy"] = as_json(scaled(*result.variational_bound, -hbar));
  if (result.point && !result.kernel) out["kernel"] = nullptr;
  for (const Estimate& level : result.levels) out["levels"].push_back(as_json(level));
  for (const Observable& observable : result.observables) {
    Json entry{{"formula", observable.formula}};
    entry.update(as_json(observable.mean));
    out["observables"].push_back(entry);
  }
  for (const Density& density : result.density) out["density"].push_back(as_json(density));
  add_if_set(out, "effective_fraction", result.effective_fraction);
  add_if_set(out, "paths", result.paths);
  add_if_set(out, "slices", result.slices);
  add_if_set(out, "neurons", result.neurons);
  add_if_set(out, "relative_sum_error", result.relative_sum_error);
  add_if_set(out, "train_rmse", result.train_rmse);
  add_if_set(out, "test_rmse", result.test_rmse);
  if (!result.loss_history.empty()) out["loss_history"] = result.loss_history;
  add_if_set(out, "projection_beta", result.projection_beta);
  if (!result.grid_points.empty()) out["grid_points"] = result.grid_points;
  return out;
}

Json as_json(const Problem& problem) {
  if (problem.potential.empty() && !problem.table && !problem.surface && !problem.callback)
    return Json::object();
  Json out =
      Json::parse(problem_to_json(problem, false).dump(-1, ' ', false, Json::error_handler_t::replace));
  const Units units(problem);
  if (units.energy.empty()) return out;
  out["unit_names"] = {{"energy", units.energy},    {"length", units.length},
                       {"mass", units.mass},        {"temperature", units.temperature()},
                       {"beta", units.beta()},      {"time", units.time()},
                       {"entropy", units.entropy()}};
  return out;
}

std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

std::string_view version() { return PATHSUM_VERSION; }

std::string to_json(const Report& report) {
  // Result by result, so that a million of them never exist as one tree.
  std::string text =
      compact({{"version", version()}, {"problem", as_json(report.problem)}, {"seed", report.seed}});
  text.pop_back();
  text += ",\"results\":[";
  for (const Result& result : report.results)
    text += (&result == report.results.data() ? "\n" : ",\n") + compact(as_json(result, report.problem.hbar));
  return text + "]}\n";
}

}  // namespace pathsum
