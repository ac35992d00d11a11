#include "store/problem_json.hpp"

#include "pathsum/fit.hpp"

namespace pathsum {

using nlohmann::json;

json interval_to_json(const Interval& interval) { return json::array({interval.low, interval.high}); }

Interval interval_from_json(const json& json) {
  Interval interval;
  if (!json.at(0).is_null()) interval.low = json.at(0);
  if (!json.at(1).is_null()) interval.high = json.at(1);
  return interval;
}

json problem_to_json(const Problem& problem, bool is_whole) {
  json out{{"mass", problem.mass}, {"hbar", problem.hbar}};
  if (!problem.potential.empty()) out["potential"] = problem.potential;
  for (const auto& [name, value] : problem.parameters) {
    out["parameters"][name] =
        value.imag() == 0.0 ? json(value.real()) : json::array({value.real(), value.imag()});
  }
  for (const Interval& interval : problem.domain) out["domain"].push_back(interval_to_json(interval));
  if (!problem.units.empty()) out["units"] = problem.units;
  if (problem.table)
    out["table"] = is_whole ? json{{"x", problem.table->x}, {"value", problem.table->value}}
                            : json{{"points", problem.table->x.size()}};
  if (problem.surface)
    out["surface"] =
        is_whole ? json::parse(problem.surface->to_json()) : json{{"inputs", problem.surface->input_names()}};
  if (problem.callback) out["callback"] = {{"dimensions", problem.callback->dimensions}};
  return out;
}

Problem problem_from_json(const json& json) {
  Problem problem{.potential = json.value("potential", ""),
                  .mass = json.at("mass").get<std::vector<double>>(),
                  .hbar = json.at("hbar"),
                  .units = json.value("units", "")};
  for (const auto& [name, value] : json.value("parameters", std::map<std::string, nlohmann::json>{})) {
    problem.parameters[name] =
        value.is_array() ? std::complex<double>(value.at(0), value.at(1)) : value.get<double>();
  }
  for (const auto& interval : json.value("domain", std::vector<nlohmann::json>{}))
    problem.domain.push_back(interval_from_json(interval));
  if (json.contains("table"))
    problem.table = Curve{json["table"].at("x").get<std::vector<double>>(),
                          json["table"].at("value").get<std::vector<double>>()};
  if (json.contains("surface"))
    problem.surface =
        std::make_shared<Regressor>(Regressor::from_json(json["surface"].dump(), "the model's surface"));
  if (json.contains("callback")) {
    problem.callback = Callback{.dimensions = json["callback"].at("dimensions"),
                                .value = [](std::span<const double>, std::span<double>) {
                                  throw InputError(
                                      "This model was trained on a callback, which a file can't hold, and "
                                      "this question needs the potential.");
                                }};
  }
  return problem;
}

}  // namespace pathsum
