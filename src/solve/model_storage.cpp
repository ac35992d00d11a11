#include "expansion/expansion.hpp"
#include "pathsum/files.hpp"
#include "sample/saved_generator.hpp"
#include "solve/model_data.hpp"
#include "store/model_file.hpp"
#include "store/problem_json.hpp"

namespace pathsum {
namespace {

using nlohmann::json;

constexpr std::string_view model_kind = "trained propagator";

TrainingRange range_from_json(const json& contents) {
  TrainingRange range{.time = interval_from_json(contents.at("time"))};
  for (const json& interval : contents.at("positions"))
    range.positions.push_back(interval_from_json(interval));
  for (const auto& [name, interval] : contents.at("parameters").items())
    range.parameters[name] = interval_from_json(interval);
  return range;
}

json training_to_json(const Result& training) {
  json out{{"is_reliable", training.status != Status::unreliable},
           {"warnings", training.warnings},
           {"loss_history", training.loss_history}};
  if (const auto& error = training.validation_error) {
    out["validation_error"] = {
        {"value", error->value}, {"statistical", error->statistical}, {"systematic", error->systematic}};
  }
  if (training.neurons) out["neurons"] = *training.neurons;
  if (training.relative_sum_error) out["relative_sum_error"] = *training.relative_sum_error;
  return out;
}

/// JSON has no infinity, and holds null in its place.
double number_or_infinity(const json& value) { return value.is_null() ? HUGE_VAL : value.get<double>(); }

Result training_from_json(const json& contents, Method method) {
  Result training{.method = method,
                  .status = contents.at("is_reliable") ? Status::ok : Status::unreliable,
                  .warnings = contents.at("warnings").get<std::vector<std::string>>()};
  for (const json& loss : contents.at("loss_history"))
    training.loss_history.push_back(number_or_infinity(loss));
  if (contents.contains("validation_error")) {
    const json& error = contents["validation_error"];
    training.validation_error = Estimate{number_or_infinity(error.at("value")),
                                         {},
                                         number_or_infinity(error.at("statistical")),
                                         number_or_infinity(error.at("systematic"))};
  }
  if (contents.contains("neurons")) training.neurons = contents["neurons"].get<int>();
  if (contents.contains("relative_sum_error"))
    training.relative_sum_error = number_or_infinity(contents["relative_sum_error"]);
  return training;
}

}  // namespace

json scope_to_json(const Model::Data& data) {
  json range{{"time", interval_to_json(data.range.time)}, {"parameters", json::object()}};
  for (const Interval& interval : data.range.positions)
    range["positions"].push_back(interval_to_json(interval));
  for (const auto& [name, interval] : data.range.parameters)
    range["parameters"][name] = interval_to_json(interval);
  return {{"problem", problem_to_json(data.problem, true)}, {"range", range}};
}

std::string Model::to_json() const {
  json contents = scope_to_json(*data_);
  contents["method"] = name_of(training().method);
  contents["training"] = training_to_json(training());
  contents["propagator"] = data_->trained.propagator->to_json();
  return model_text(model_kind, std::move(contents));
}

Model Model::from_json(const std::string& text, const std::string& name) {
  std::shared_ptr<Data> data;
  read_model_text(text, name, model_kind, [&](const json& contents) {
    data = std::make_shared<Data>(problem_from_json(contents.at("problem")),
                                  range_from_json(contents.at("range")));
    const Method method = method_named(contents.at("method").get<std::string>());
    require_intact(method == Method::expansion || method == Method::generator, "its method can't be trained");
    const auto load = method == Method::expansion ? expansion::load : generator::load;
    data->trained = {load(contents.at("propagator"), data->box()),
                     training_from_json(contents.at("training"), method)};
  });
  return Model(data);
}

Model Model::load(const std::filesystem::path& path) {
  return from_json(read_text(path, max_model_bytes), path.string());
}

void Model::save(const std::filesystem::path& path) const { write_atomically(path, to_json()); }

}  // namespace pathsum
