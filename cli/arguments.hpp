#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace pathsum::cli {

/// The command line as typed: option names without their dashes, and their values.
class Arguments {
 public:
  std::string command;
  std::string line = "pathsum";  ///< Quoted for a shell.

  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  /// The last value given. Throws if there is none.
  [[nodiscard]] const std::string& text(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> all(const std::string& name) const;
  void set(const std::string& name, std::vector<std::string> values) { values_[name] = std::move(values); }

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

/// Unset if help or the version was asked for, and has been printed.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv);

}  // namespace pathsum::cli
