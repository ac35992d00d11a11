#include "commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "actions.hpp"
#include "launcher.hpp"
#include "pathsum/files.hpp"

namespace pathsum::cli {
namespace {

constexpr int failure_status = 1;
constexpr int bad_input_status = 2;
constexpr int unreliable_status = 3;

/// Fails before a long run rather than after it, and never replaces a file that the run reads.
void check_outputs(const Arguments& arguments) {
  std::map<std::filesystem::path, std::string> taken;
  const auto place = [&](const std::string& name) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(arguments.text(name), ignored),
                                             ignored);
  };
  for (const std::string input :
       {"potential-file", "points", "table", "potential-model", "problem", "model", "data"}) {
    if (arguments.has(input)) taken[place(input)] = input;
  }
  for (const std::string output : {"output", "report", "save"}) {
    if (!arguments.has(output)) continue;
    require_writable(arguments.text(output));
    const auto [other, is_free] = taken.try_emplace(place(output), output);
    if (!is_free && !other->first.empty())  // a pipe has no place
      throw InputError(fmt::format("--{} would overwrite the file given to --{}.", output, other->second));
  }
}

int execute(const Arguments& arguments, bool speaks) {
  if (speaks) check_outputs(arguments);
  Terminal terminal(arguments.has("quiet") || !speaks);
  Outcome outcome = act(Values(arguments, terminal));
  if (!speaks) return 0;
  Report& report = outcome.report;
  report.command = arguments.line;
  terminal.clear();
  if (arguments.has("output") && outcome.write_output) {
    outcome.write_output(arguments.text("output"));
  } else if (arguments.has("output")) {
    write_atomically(arguments.text("output"), to_csv(report));
  }
  if (arguments.has("report")) write_atomically(arguments.text("report"), to_html(report));
  fmt::print("{}", arguments.has("json") ? to_json(report) : to_text(report));
  if (std::fflush(stdout) != 0) throw std::runtime_error("Can't write to standard output.");

  std::set<std::string> said;
  for (const Result& result : report.results) {
    for (const std::string& warning : result.warnings) {
      if (said.insert(warning).second) fmt::print(stderr, "pathsum: {}\n", warning);
    }
  }
  return std::ranges::count(report.results, Status::unreliable, &Result::status) > 0 ? unreliable_status : 0;
}

}  // namespace

int run(int argc, const char* const* argv) {
  hand_over_to_mpi(argv);
  return run(argc, argv, {});
}

int run(int argc, const char* const* argv, const Ranks& ranks) {
  const bool speaks = ranks.own == 0;
  const auto complain = [&](const char* message, int status) {
    if (speaks) static_cast<void>(std::fprintf(stderr, "pathsum: %s\n", message));
    return speaks ? status : 0;
  };
  try {
    int status = 0;
    const auto job = [&] {
      if (const std::optional<Arguments> arguments = parse_arguments(argc, argv))
        status = execute(*arguments, speaks);
    };
    run_together(ranks, job, fmt::format("{}", fmt::join(argv + 1, argv + argc, "\n")));
    return status;
  } catch (const InputError& error) {
    return complain(error.what(), bad_input_status);
  } catch (const std::bad_alloc&) {
    return complain("There is not enough memory.", failure_status);
  } catch (const std::exception& error) {
    return complain(error.what(), failure_status);
  }
}

}  // namespace pathsum::cli
