#pragma once

#include <span>
#include <string_view>

namespace pathsum::cli {

struct CommandSpec {
  std::string_view name;
  std::string_view help;
  std::string_view example;
};

struct OptionSpec {
  std::string_view name;
  std::string_view value;     ///< How the help shows it; empty for a flag.
  std::string_view commands;  ///< Those that take it, separated by spaces.
  std::string_view group;
  std::string_view help;
};

std::span<const CommandSpec> command_table();
std::span<const OptionSpec> option_table();

}  // namespace pathsum::cli
