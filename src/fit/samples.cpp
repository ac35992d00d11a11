#include "fit/samples.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

namespace pathsum {
namespace {

constexpr std::size_t min_rows = 10;
constexpr std::size_t max_held_out = 10'000;
constexpr std::size_t enough_to_validate = 200;
/// Squares and sums of such numbers stay finite.
constexpr double largest_number = 1e100;

/// Marks the rows with the lowest and the highest value of each input.
std::vector<bool> outermost_rows(const Samples& samples) {
  const std::size_t columns = samples.input_names.size();
  std::vector<bool> is_outermost(samples.inputs.size() / columns);
  for (std::size_t i = 0; i < columns; ++i) {
    const auto at = [&](std::size_t row) { return samples.inputs[row * columns + i]; };
    std::size_t lowest = 0;
    std::size_t highest = 0;
    for (std::size_t row = 0; row < is_outermost.size(); ++row) {
      if (at(row) < at(lowest)) lowest = row;
      if (at(row) > at(highest)) highest = row;
    }
    is_outermost[lowest] = true;
    is_outermost[highest] = true;
  }
  return is_outermost;
}

}  // namespace

void require_finite_rows(std::span<const double> values, const std::vector<std::string>& names) {
  if (values.size() % names.size() != 0) {
    throw InputError(
        fmt::format("{} numbers are not whole rows of {} columns.", values.size(), names.size()));
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::abs(values[i]) <= largest_number) continue;
    throw InputError(fmt::format("Row {}, column '{}' holds {:g}, but a finite number below {:g} is needed.",
                                 i / names.size() + 1, names[i % names.size()], values[i], largest_number));
  }
}

std::size_t check_samples(const Samples& samples) {
  if (samples.input_names.empty() || samples.output_names.empty()) {
    throw InputError("A fit needs at least one input column and one output column.");
  }
  std::set<std::string> seen;
  for (const std::vector<std::string>* names : {&samples.input_names, &samples.output_names}) {
    for (const std::string& name : *names) {
      if (!seen.insert(name).second) {
        throw InputError(fmt::format("The column '{}' is named twice among the inputs and outputs.", name));
      }
    }
  }
  require_finite_rows(samples.inputs, samples.input_names);
  require_finite_rows(samples.outputs, samples.output_names);
  const std::size_t rows = samples.inputs.size() / samples.input_names.size();
  const std::size_t output_rows = samples.outputs.size() / samples.output_names.size();
  if (rows != output_rows) {
    throw InputError(fmt::format("There are {} rows of inputs, but {} rows of outputs.", rows, output_rows));
  }
  constexpr std::size_t max_rows = std::numeric_limits<std::uint32_t>::max();
  if (rows < min_rows || rows > max_rows) {
    throw InputError(fmt::format("A fit needs {} {} rows, and there are {}.",
                                 rows < min_rows ? "at least" : "at most",
                                 rows < min_rows ? min_rows : max_rows, rows));
  }
  return rows;
}

Split::Split(const Samples& samples, const RandomKey& key)
    : order_(samples.inputs.size() / samples.input_names.size()),
      held_out_(std::min(order_.size() / 10, max_held_out)),
      validating_(std::min(held_out_, std::max(held_out_ / 2, enough_to_validate))) {
  std::iota(order_.begin(), order_.end(), 0);
  std::vector<std::uint32_t> words(round_up(order_.size(), column_block));
  fill_words(key, words.data(), words.size());
  for (std::size_t i = 1; i < order_.size(); ++i) {
    std::swap(order_[i], order_[(std::uint64_t{words[i]} * (i + 1)) >> 32U]);
  }
  // Holding out the ends of a scan would shorten the range that is learned.
  const std::vector<bool> is_outermost = outermost_rows(samples);
  std::ranges::stable_partition(order_, [&](std::uint32_t row) { return is_outermost[row]; });
}

Scaling standardise(std::span<const double> table, std::size_t columns, RowList rows) {
  const auto count = static_cast<double>(rows.size());
  Scaling scaling{std::vector<double>(columns), std::vector<double>(columns)};
  // Summing differences from one row gives a constant column exactly its value.
  const std::span<const double> origin = table.subspan(rows[0] * columns, columns);
  for (const std::uint32_t row : rows) {
    for (std::size_t c = 0; c < columns; ++c) scaling.shift[c] += table[row * columns + c] - origin[c];
  }
  for (std::size_t c = 0; c < columns; ++c) scaling.shift[c] = origin[c] + scaling.shift[c] / count;
  for (const std::uint32_t row : rows) {
    for (std::size_t c = 0; c < columns; ++c)
      scaling.scale[c] += square(table[row * columns + c] - scaling.shift[c]);
  }
  for (double& scale : scaling.scale) scale = std::sqrt(scale / count);
  return scaling;
}

}  // namespace pathsum
