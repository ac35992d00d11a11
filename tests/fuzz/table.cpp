// Each use of a table is refused with an InputError, or gives one finite number for each row.
#include "pathsum/table.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>

namespace {

template <class Use>
bool is_accepted(Use use) {
  try {
    use();
    return true;
  } catch (const pathsum::InputError&) {
    return false;
  }
}

void read_column(const pathsum::Table& table, std::size_t column) {
  const std::vector<double> values = table.numbers({column});
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (values.size() != table.row_count() || !std::ranges::all_of(values, is_finite)) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  is_accepted([&] {
    const pathsum::Table table({reinterpret_cast<const char*>(data), size}, "fuzz");
    static_cast<void>(table.skipped());
    for (std::size_t row = 0; row < table.row_count(); ++row) static_cast<void>(table.csv_row(row));
    for (std::size_t c = 0; c < std::min<std::size_t>(table.column_count(), 8); ++c) {
      is_accepted([&] { read_column(table, c); });
    }
    pathsum::kernel_points(table);
  });
  return 0;
}
