#pragma once

#include <optional>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "pathsum/options.hpp"
#include "pathsum/problem.hpp"

namespace pathsum::cli {

/// Reads options as numbers, each of which may be a constant formula in the parameters.
class Values {
 public:
  explicit Values(const Arguments& arguments);

  [[nodiscard]] const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] double number(const std::string& name) const;
  [[nodiscard]] std::vector<double> numbers(const std::string& name) const;
  [[nodiscard]] std::optional<double> optional_number(const std::string& name) const;
  [[nodiscard]] std::optional<int> whole_number(const std::string& name) const;

  /// The one of these options that was given. Throws if none or several were.
  [[nodiscard]] std::string one_of(const std::vector<std::string>& names) const;

  [[nodiscard]] Problem problem() const;
  [[nodiscard]] Options options() const;

 private:
  [[nodiscard]] std::complex<double> evaluate(const std::string& name, const std::string& text) const;
  [[nodiscard]] double real(const std::string& name, const std::string& text) const;

  const Arguments& arguments_;
  Parameters parameters_;
};

/// Splits at the separators that are outside brackets, and trims the parts.
std::vector<std::string> split_list(const std::string& text, char separator = ',');

}  // namespace pathsum::cli
