#pragma once

#include <optional>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "pathsum/options.hpp"
#include "pathsum/table.hpp"
#include "terminal.hpp"

namespace pathsum::cli {

/// Reads options as numbers, each of which may be a constant formula in the parameters.
class Values {
 public:
  Values(const Arguments& arguments, Terminal& terminal);

  [[nodiscard]] const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] double number(const std::string& name) const;
  [[nodiscard]] std::vector<double> numbers(const std::string& name) const;
  [[nodiscard]] std::optional<double> optional_number(const std::string& name) const;
  [[nodiscard]] std::optional<int> whole_number(const std::string& name) const;

  /// The one of these options that was given. Throws if none or several were.
  [[nodiscard]] std::string one_of(const std::vector<std::string>& names) const;

  [[nodiscard]] std::vector<Interval> intervals(const std::string& name) const;
  [[nodiscard]] const Parameters& parameters() const { return parameters_; }
  [[nodiscard]] const std::map<std::string, Interval>& parameter_ranges() const { return parameter_ranges_; }

  [[nodiscard]] Table table(const std::string& name) const;
  [[nodiscard]] Problem problem() const;
  /// With the terminal's progress bar and Ctrl-C attached.
  [[nodiscard]] Options options() const;

 private:
  [[nodiscard]] std::complex<double> evaluate(const std::string& name, const std::string& text) const;
  [[nodiscard]] double real(const std::string& name, const std::string& text) const;

  [[nodiscard]] Interval interval(const std::string& name, const std::string& text) const;
  [[nodiscard]] Curve curve() const;

  const Arguments& arguments_;
  Terminal& terminal_;
  Parameters parameters_;
  std::map<std::string, Interval> parameter_ranges_;
};

/// Splits at the separators that are outside brackets, and trims the parts.
std::vector<std::string> split_list(const std::string& text, char separator = ',');

}  // namespace pathsum::cli
