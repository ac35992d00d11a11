#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "exec/parcel.hpp"
#include "pathsum/ranks.hpp"

/// The ranks inside run_together; outside it, this process alone. Every rank runs the whole program, and
/// they meet only in `exchange`. So whatever decides a branch must be the same on all, or be exchanged.
namespace pathsum::team {

const Ranks& ranks();
inline bool is_first() { return ranks().own == 0; }

/// Why the ranks meet. Ranks that come for different reasons have drifted apart, and the run ends.
struct Occasion {
  enum Kind : std::uint8_t { start, news, workers, tiles, stop, end };

  std::uint64_t kind = start;
  std::uint64_t count = 0;

  bool operator==(const Occasion& other) const = default;
};

/// Every rank's bytes. It is valid until the next exchange. If a rank has failed, this throws its error.
std::vector<std::string_view> exchange(const Occasion& occasion, std::string_view own);

/// What the function returns on rank 0, which alone calls it.
template <class Function>
auto as_the_first_sees(Function function) {
  if (ranks().count == 1) return function();
  decltype(function()) value{};
  std::string bytes;
  if (is_first()) {
    value = function();
    Parcel::packing(bytes).carry(value);
  }
  Parcel::unpacking(exchange({Occasion::news}, bytes)[0]).carry(value);
  return value;
}

}  // namespace pathsum::team
