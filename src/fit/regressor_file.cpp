// The file format of a fitted network. docs/feynmann.md lists its fields.
#include <algorithm>
#include <cmath>

#include "fit/regressor_data.hpp"
#include "nn/limits.hpp"
#include "pathsum/files.hpp"
#include "store/model_file.hpp"

namespace pathsum {
namespace {

using nlohmann::json;

constexpr std::string_view kind = "fitted network";

std::vector<double> flattened(const Matrix& matrix) { return {matrix.data(), matrix.data() + matrix.size()}; }

json json_of(const Scaling& scaling) { return {{"shift", scaling.shift}, {"scale", scaling.scale}}; }

json json_of(const Ellipsoid& ellipsoid) {
  return {{"centre", flattened(ellipsoid.centre)},
          {"map", flattened(ellipsoid.map)},
          {"radius", ellipsoid.radius}};
}

json json_of(const FitOptions& options) {
  return {{"network", name_of(options.network)}, {"complex", options.is_complex},
          {"width", options.width.value_or(0)},  {"depth", options.depth.value_or(0)},
          {"num_paths", options.num_paths},      {"action_width", options.action_width},
          {"phase_scale", options.phase_scale},  {"fixed_gates", options.fixed_gates},
          {"steps", options.steps.value_or(0)}};
}

json json_of(const SurfaceParts& parts) {
  json patches = json::array();
  for (const Ellipsoid& patch : parts.coverage.patches) patches.push_back(json_of(patch));
  const json floor{{"centre", flattened(parts.floor.centre)},
                   {"bottom", parts.floor.bottom},
                   {"stiffness", parts.floor.stiffness},
                   {"slack", parts.floor.slack},
                   {"softness", parts.floor.softness}};
  return {{"low", flattened(parts.coverage.low)},
          {"high", flattened(parts.coverage.high)},
          {"hull", json_of(parts.coverage.hull)},
          {"patches", patches},
          {"trend_degree", parts.trend.degree()},
          {"trend", parts.trend.coefficients()},
          {"largest_residual", parts.largest_residual},
          {"floor", floor},
          {"wall_height", parts.wall_height},
          {"test_points", flattened(parts.test_rows.points)},
          {"test_misses", flattened(parts.test_rows.misses)}};
}

json json_of(const Result& training) {
  return {{"warnings", training.warnings},
          {"train_rmse", training.train_rmse.value_or(0.0)},
          {"test_rmse", training.test_rmse.value_or(0.0)},
          {"loss_history", training.loss_history}};
}

// The parser refuses numbers that overflow, and JSON has no others that are not finite.
double read_number(const json& field) {
  require_intact(field.is_number(), "a number is missing");
  return field.get<double>();
}

double read_size(const json& field) {
  const double value = read_number(field);
  require_intact(value >= 0.0, "a size is negative");
  return value;
}

double read_positive(const json& field) {
  const double value = read_number(field);
  require_intact(value > 0.0, "a scale is not positive");
  return value;
}

int read_count(const json& field, std::size_t most = std::numeric_limits<int>::max()) {
  const double value = read_size(field);
  require_intact(value <= static_cast<double>(most) && value == std::floor(value), "a count is out of range");
  return static_cast<int>(value);
}

std::vector<double> read_list(const json& field, std::size_t size) {
  require_intact(field.is_array() && field.size() == size, "a list has the wrong length");
  std::vector<double> values(size);
  std::ranges::transform(field, values.begin(), read_number);
  return values;
}

Matrix read_matrix(const json& field, Index rows, Index columns = 1) {
  const std::vector<double> values = read_list(field, rows * columns);
  return Eigen::Map<const Matrix>(values.data(), rows, columns);
}

Scaling read_scaling(const json& field, std::size_t columns) {
  return {read_list(field.at("shift"), columns), read_list(field.at("scale"), columns)};
}

Ellipsoid read_ellipsoid(const json& field, Index dimensions) {
  Ellipsoid ellipsoid{read_matrix(field.at("centre"), dimensions),
                      read_matrix(field.at("map"), dimensions, dimensions),
                      read_positive(field.at("radius"))};
  require_intact(ellipsoid.map.diagonal().minCoeff() > 0.0, "an ellipsoid is flat");
  return ellipsoid;
}

FitOptions read_options(const json& field) {
  const auto network = field.at("network").get<std::string>();
  const bool is_mlp = network == name_of(NetworkKind::mlp);
  require_intact(is_mlp || network == name_of(NetworkKind::feynmann), "its network is unknown");
  return {.network = is_mlp ? NetworkKind::mlp : NetworkKind::feynmann,
          .is_complex = field.at("complex").get<bool>(),
          .width = read_count(field.at("width")),
          .depth = read_count(field.at("depth")),
          .num_paths = read_count(field.at("num_paths")),
          .action_width = read_count(field.at("action_width")),
          .phase_scale = read_size(field.at("phase_scale")),
          .fixed_gates = field.at("fixed_gates").get<bool>(),
          .steps = read_count(field.at("steps"))};
}

Coverage read_coverage(const json& field, Index dimensions) {
  Coverage coverage{read_matrix(field.at("low"), dimensions), read_matrix(field.at("high"), dimensions),
                    read_ellipsoid(field.at("hull"), dimensions)};
  require_intact((coverage.low.array() < coverage.high.array()).all(), "the range of its data is empty");
  const json& patches = field.at("patches");
  require_intact(patches.is_array() && patches.size() <= max_patches, "its patches are not a short list");
  for (const json& patch : patches) coverage.patches.push_back(read_ellipsoid(patch, dimensions));
  return coverage;
}

/// The first releases did not save them.
TestRows read_test_rows(const json& field, Index dimensions) {
  if (!field.contains("test_misses")) return {};
  const auto count = static_cast<Index>(field["test_misses"].size());
  return {read_matrix(field.at("test_points"), dimensions, count), read_matrix(field["test_misses"], count)};
}

SurfaceParts read_surface(const json& field, Index dimensions) {
  const std::size_t degree = read_count(field.at("trend_degree"), max_polynomial_degree);
  const std::size_t terms = term_count(dimensions, degree);
  require_intact(terms <= max_polynomial_terms, "its trend has too many terms");
  const json& floor = field.at("floor");
  return {.coverage = read_coverage(field, dimensions),
          .trend = Polynomial(dimensions, degree, read_list(field.at("trend"), terms)),
          .largest_residual = read_size(field.at("largest_residual")),
          .floor = {.centre = read_matrix(floor.at("centre"), dimensions),
                    .bottom = read_number(floor.at("bottom")),
                    .stiffness = read_size(floor.at("stiffness")),
                    .slack = read_size(floor.at("slack")),
                    .softness = read_positive(floor.at("softness"))},
          .wall_height = read_positive(field.at("wall_height")),
          .test_rows = read_test_rows(field, dimensions)};
}

Result read_training(const json& field) {
  Result training;
  training.warnings = field.at("warnings").get<std::vector<std::string>>();
  training.status = training.warnings.empty() ? Status::ok : Status::unreliable;
  training.train_rmse = read_size(field.at("train_rmse"));
  training.test_rmse = read_size(field.at("test_rmse"));
  training.loss_history = read_list(field.at("loss_history"), field.at("loss_history").size());
  return training;
}

Regressor::Data read_data(const json& model) {
  Regressor::Data data{model.at("input_names").get<std::vector<std::string>>(),
                       model.at("output_names").get<std::vector<std::string>>(),
                       read_options(model.at("options"))};
  data.options.is_surface = model.contains("surface");
  const Architecture shape = data.architecture();
  require_intact(!flaw_of(shape), "the sizes of its network are out of range");
  data.parameters = read_list(model.at("parameters"), make_network<double>(shape)->parameter_count());
  data.outputs = read_scaling(model.at("outputs"), shape.outputs);
  data.training = read_training(model.at("training"));
  if (data.options.is_surface) {
    require_intact(shape.outputs == 1 && shape.inputs <= max_surface_dimensions,
                   "its surface has too many columns");
    SurfaceParts parts = read_surface(model.at("surface"), static_cast<Index>(shape.inputs));
    data.options.trend_degree = static_cast<int>(parts.trend.degree());
    data.surface = std::move(parts);
  } else {
    data.inputs = read_scaling(model.at("inputs"), shape.inputs);
    require_intact(std::ranges::min(data.inputs.scale) > 0.0, "a scale is not positive");
  }
  return data;
}

}  // namespace

Regressor Regressor::load(const std::filesystem::path& path) {
  return from_json(read_text(path, max_model_bytes), path.string());
}

Regressor Regressor::from_json(const std::string& text, const std::string& name) {
  std::shared_ptr<const Data> data;
  read_model_text(text, name, kind,
                  [&](const json& model) { data = std::make_shared<Data>(read_data(model)); });
  return Regressor(std::move(data));
}

void Regressor::save(const std::filesystem::path& path) const { write_atomically(path, to_json()); }

std::string Regressor::to_json() const {
  json model{{"input_names", data_->input_names},  {"output_names", data_->output_names},
             {"options", json_of(data_->options)}, {"outputs", json_of(data_->outputs)},
             {"parameters", data_->parameters},    {"training", json_of(data_->training)}};
  if (const std::optional<SurfaceParts>& surface = data_->surface) {
    model["surface"] = json_of(*surface);
  } else {
    model["inputs"] = json_of(data_->inputs);
  }
  return model_text(kind, std::move(model));
}

}  // namespace pathsum
