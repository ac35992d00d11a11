#include "commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "pathsum/files.hpp"
#include "pathsum/pathsum.hpp"
#include "terminal.hpp"
#include "values.hpp"

namespace pathsum::cli {
namespace {

constexpr int failure_status = 1;
constexpr int bad_input_status = 2;
constexpr int unreliable_status = 3;

Table read_table(const std::string& path, Terminal& terminal) {
  Table table = Table::read(path);
  if (const auto note = table.skipped()) terminal.note(*note);
  return table;
}

std::vector<KernelPoint> asked_points(const Values& values, Terminal& terminal) {
  if (values.one_of({"from", "points"}) == "from")
    return {{values.numbers("from"), values.numbers("to"), values.number("time")}};
  if (values.arguments().has("to") || values.arguments().has("time"))
    throw InputError("--points replaces --from, --to and --time.");
  return kernel_points(read_table(values.arguments().text("points"), terminal));
}

std::vector<double> asked_betas(const Values& values) {
  if (values.one_of({"beta", "temperature"}) == "beta") return values.numbers("beta");
  std::vector<double> betas;
  for (const double temperature : values.numbers("temperature")) {
    if (!(temperature > 0.0))
      throw InputError(
          fmt::format("The temperature must be positive, not {:g}; for zero, use ground.", temperature));
    betas.push_back(1.0 / temperature);
  }
  return betas;
}

Report solve(const Values& values, Terminal& terminal) {
  Options options = values.options();
  terminal.attach(options);
  Report report{values.problem(), options.seed};
  const std::string& command = values.arguments().command;
  if (command == "kernel") report.results = kernel(report.problem, asked_points(values, terminal), options);
  if (command == "thermo") report.results = thermo(report.problem, asked_betas(values), options);
  if (command == "ground") report.results = ground(report.problem, options);
  return report;
}

/// A run must not replace a file that it reads.
void check_outputs(const Arguments& arguments) {
  for (const std::string output : {"output"}) {
    if (!arguments.has(output)) continue;
    require_writable(arguments.text(output));
    for (const std::string input : {"potential-file", "points"}) {
      std::error_code missing;
      if (arguments.has(input) &&
          std::filesystem::equivalent(arguments.text(input), arguments.text(output), missing)) {
        throw InputError(fmt::format("--{} would overwrite the file given to --{}.", output, input));
      }
    }
  }
}

int execute(const Arguments& arguments) {
  check_outputs(arguments);
  Terminal terminal(arguments.has("quiet"));
  const Report report = solve(Values(arguments), terminal);
  terminal.clear();
  fmt::print("{}", arguments.has("json") ? to_json(report) : to_text(report));
  if (std::fflush(stdout) != 0) throw std::runtime_error("Can't write to standard output.");
  if (arguments.has("output")) write_atomically(arguments.text("output"), to_csv(report));

  std::set<std::string> said;
  for (const Result& result : report.results) {
    for (const std::string& warning : result.warnings) {
      if (said.insert(warning).second) fmt::print(stderr, "pathsum: {}\n", warning);
    }
  }
  return std::ranges::count(report.results, Status::unreliable, &Result::status) > 0 ? unreliable_status : 0;
}

int complain(const char* message, int status) {
  static_cast<void>(std::fprintf(stderr, "pathsum: %s\n", message));
  return status;
}

}  // namespace

int run(int argc, const char* const* argv) {
  try {
    const std::optional<Arguments> arguments = parse_arguments(argc, argv);
    return arguments ? execute(*arguments) : 0;
  } catch (const InputError& error) {
    return complain(error.what(), bad_input_status);
  } catch (const std::bad_alloc&) {
    return complain("There is not enough memory.", failure_status);
  } catch (const std::exception& error) {
    return complain(error.what(), failure_status);
  }
}

}  // namespace pathsum::cli
