#include "arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "option_table.hpp"
#include "pathsum/report.hpp"
#include "problem_file.hpp"

namespace pathsum::cli {
namespace {

std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-_=.,:/+").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

void add_options(CLI::App& command) {
  for (const OptionSpec& spec : option_table()) {
    if (spec.commands.find(command.get_name()) == std::string_view::npos) continue;
    const std::string name = fmt::format("--{}", spec.name);
    const std::string help(spec.help);
    CLI::Option* option = spec.value.empty() ? command.add_flag(name, help) : command.add_option(name, help);
    option->type_name(std::string(spec.value))
        ->group(std::string(spec.group))
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
}

}  // namespace

const std::string& Arguments::text(const std::string& name) const {
  if (!has(name)) throw InputError(fmt::format("{} needs --{}.", command, name));
  return values_.at(name).back();
}

std::vector<std::string> Arguments::all(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>{};
}

std::optional<Arguments> parse_arguments(int argc, const char* const* argv) {
  CLI::App app("Euclidean quantum path integrals, with an error bar that is true.", "pathsum");
  app.set_version_flag("--version", std::string(version()));
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 if the tolerance is met, 2 for bad input, 3 for an unreliable result.");
  for (const CommandSpec& spec : command_table()) {
    CLI::App* command = app.add_subcommand(std::string(spec.name), std::string(spec.help));
    command->footer(
        fmt::format("Any number may be a constant formula, such as pi/2. Example:\n  {}", spec.example));
    add_options(*command);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see --help.", error.what()));
  }
  if (app.get_subcommands().empty())
    throw InputError("Name a command, such as kernel, thermo or ground; see --help.");
  const CLI::App& command = *app.get_subcommands().front();
  Arguments arguments;
  arguments.command = command.get_name();
  for (int a = 1; a < argc; ++a) arguments.line += " " + shell_word(argv[a]);
  for (const CLI::Option* option : command.get_options()) {
    if (option->count() > 0) arguments.set(option->get_lnames().front(), option->results());
  }
  if (arguments.has("problem")) merge_problem_file(arguments);
  return arguments;
}

}  // namespace pathsum::cli
