// Checking, splitting and scaling a table of examples.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "fit/regressor_data.hpp"
#include "lanes/random.hpp"

namespace pathsum {

using RowList = std::span<const std::uint32_t>;

/// Throws InputError, with the row and column, unless these are whole rows of finite numbers.
void require_finite_rows(std::span<const double> values, const std::vector<std::string>& names);

/// Throws InputError unless there is a table to learn from. Returns its number of rows.
std::size_t check_samples(const Samples& samples);

/// The rows in random order: the training rows, the validation rows that stop the training, and the
/// test rows, which the network never meets.
class Split {
 public:
  Split(const Samples& samples, const RandomKey& key);

  [[nodiscard]] RowList all() const { return order_; }
  [[nodiscard]] RowList seen() const { return all().first(order_.size() - held_out_); }
  [[nodiscard]] RowList training() const { return all().first(seen().size() - validating_); }
  [[nodiscard]] RowList validation() const { return seen().last(validating_); }
  [[nodiscard]] RowList test() const { return all().last(held_out_); }

 private:
  std::vector<std::uint32_t> order_;
  std::size_t held_out_;
  std::size_t validating_;
};

/// The mean and standard deviation of each column. A constant column gets the scale 0.
Scaling standardise(std::span<const double> table, std::size_t columns, RowList rows);

}  // namespace pathsum
