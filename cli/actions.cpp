#include "actions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "pathsum/files.hpp"
#include "pathsum/pathsum.hpp"

namespace pathsum::cli {
namespace {

constexpr int default_path_count = 100;

KernelPoint typed_point(const Values& values) {
  return {values.numbers("from"), values.numbers("to"), values.number("time")};
}

std::vector<KernelPoint> asked_points(const Values& values) {
  if (values.one_of({"from", "points"}) == "from") return {typed_point(values)};
  if (values.arguments().has("to") || values.arguments().has("time"))
    throw InputError("--points replaces --from, --to and --time.");
  return kernel_points(values.table("points"));
}

std::vector<double> asked_betas(const Values& values, const Problem& problem) {
  if (values.one_of({"beta", "temperature"}) == "beta") return values.numbers("beta");
  std::vector<double> betas = values.numbers("temperature");
  for (double& entry : betas) entry = beta_of(problem, entry);
  return betas;
}

Outcome ask_model(const Values& values, const Options& options) {
  const Arguments& arguments = values.arguments();
  for (const std::string name :
       {"potential", "potential-file", "table", "potential-model", "hbar", "domain", "units"}) {
    if (arguments.has(name))
      throw InputError(
          fmt::format("A model carries its own problem, so --{} can't be given with --model.", name));
  }
  const Model model = Model::load(arguments.text("model"));
  Changes changes{.parameters = values.parameters()};
  if (arguments.has("mass")) changes.mass = values.numbers("mass");
  Report report{model.problem(), options.seed, model.kernel(asked_points(values), changes, options)};
  report.problem.mass = changes.mass.value_or(report.problem.mass);
  for (const auto& [name, value] : changes.parameters) report.problem.parameters[name] = value;
  return {std::move(report)};
}

Outcome draw(const Values& values, const Problem& problem, const Options& options) {
  static_cast<void>(values.arguments().text("output"));
  const int count = values.whole_number("count").value_or(default_path_count);
  const auto drawn =
      std::make_shared<Paths>(paths(problem, typed_point(values), std::max(count, 0), options));
  return {{problem, options.seed, {drawn->result}},
          [drawn](const std::string& file) { save_csv(*drawn, file); }};
}

Outcome train_model(const Values& values, const Problem& problem, const Options& options) {
  const std::string& path = values.arguments().text("save");
  const std::vector<Interval> times = values.intervals("time");
  if (times.size() != 1) throw InputError("--time takes one window, LOW:HIGH.");
  if (values.arguments().has("output") && options.method == Method::generator)
    throw InputError("Only an expansion has oscillators for --output.");
  const Model model = train(problem, {values.intervals("range"), times[0], values.parameter_ranges()},
                            options, Checkpoint{path + ".checkpoint", values.arguments().has("resume")});
  model.save(path);
  return {{model.problem(), options.seed, {model.training()}}, [model](const std::string& file) {
            write_atomically(file, model.oscillator_table({.parameters = model.problem().parameters}));
          }};
}

std::vector<std::size_t> columns_named(const Table& table, const std::vector<std::string>& names) {
  std::vector<std::size_t> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back(table.column(name));
  return columns;
}

Samples read_samples(const Values& values) {
  const Table table = values.table("data");
  const auto read = [&](const std::string& option, std::vector<std::string>& names) {
    const std::vector<std::size_t> columns =
        columns_named(table, split_list(values.arguments().text(option)));
    for (const std::size_t c : columns)
      names.push_back(c < table.header().size() ? table.header()[c] : std::to_string(c + 1));
    return table.numbers(columns);
  };
  Samples samples;
  samples.inputs = read("inputs", samples.input_names);
  samples.outputs = read("outputs", samples.output_names);
  return samples;
}

Outcome fit_table(const Values& values, const Options& options) {
  const Arguments& arguments = values.arguments();
  const std::string& path = arguments.text("save");
  FitOptions shape{.is_complex = arguments.has("complex"), .is_surface = arguments.has("surface")};
  if (options.network != NetworkKind::automatic) shape.network = options.network;
  shape.width = values.whole_number("width");
  shape.depth = values.whole_number("depth");
  shape.num_paths = values.whole_number("num-paths").value_or(shape.num_paths);
  shape.action_width = values.whole_number("action-width").value_or(shape.action_width);
  shape.phase_scale = values.optional_number("phase-scale").value_or(shape.phase_scale);
  shape.fixed_gates = arguments.has("fixed-gates");
  shape.trend_degree = values.whole_number("trend-degree");
  shape.steps = values.whole_number("steps");
  const Regressor regressor = fit(read_samples(values), shape, options);
  regressor.save(path);
  return {{{}, options.seed, {regressor.training()}}};
}

/// The table with the predictions as further columns. A column that it already has keeps its name.
std::string with_predictions(const Table& table, const std::vector<std::string>& names,
                             const std::vector<double>& predicted) {
  std::vector<std::string> titles;
  titles.reserve(table.column_count() + names.size());
  for (std::size_t c = 0; c < table.column_count(); ++c)
    titles.push_back(csv_cell(c < table.header().size() ? table.header()[c] : std::to_string(c + 1)));
  for (const std::string& name : names)
    titles.push_back(csv_cell(std::ranges::count(titles, csv_cell(name)) > 0 ? name + "_predicted" : name));
  std::string text = fmt::format("{}\n", fmt::join(titles, ","));
  for (std::size_t row = 0; row < table.row_count(); ++row) {
    const double* first = &predicted[row * names.size()];
    fmt::format_to(std::back_inserter(text), "{},{}\n", table.csv_row(row),
                   fmt::join(first, first + names.size(), ","));
  }
  return text;
}

Outcome predict(const Values& values, const Options& options) {
  static_cast<void>(values.arguments().text("output"));
  const auto start = std::chrono::steady_clock::now();
  const Regressor regressor = Regressor::load(values.arguments().text("model"));
  const Table table = values.table("data");
  const std::vector<double> predicted =
      regressor.predict(table.numbers(columns_named(table, regressor.input_names())), options);
  Result result{.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
  result.train_rmse = regressor.training().train_rmse;
  result.test_rmse = regressor.training().test_rmse;
  return {{{}, options.seed, {result}}, [=](const std::string& file) {
            write_atomically(file, with_predictions(table, regressor.output_names(), predicted));
          }};
}

}  // namespace

Outcome act(const Values& values) {
  const Options options = values.options();
  const std::string& command = values.arguments().command;
  if ((command == "fit" || command == "predict") && options.device != Device::cpu)
    throw InputError(fmt::format("{} runs on the cpu alone; leave out --device.", command));
  if (command == "fit") return fit_table(values, options);
  if (command == "predict") return predict(values, options);
  if (values.arguments().has("model")) return ask_model(values, options);
  const Problem problem = values.problem();
  if (command == "paths") return draw(values, problem, options);
  if (command == "train") return train_model(values, problem, options);
  if (command == "kernel") return {{problem, options.seed, kernel(problem, asked_points(values), options)}};
  if (command == "thermo")
    return {{problem, options.seed, thermo(problem, asked_betas(values, problem), options)}};
  return {{problem, options.seed, ground(problem, options)}};
}

}  // namespace pathsum::cli
