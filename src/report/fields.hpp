#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pathsum/result.hpp"
#include "store/units.hpp"

namespace pathsum {

enum class Dimension : std::uint8_t { none, energy, entropy, density };

struct Field {
  std::string_view key;
  std::string_view label;
  std::optional<Estimate> Result::* member;
  Dimension dimension = Dimension::none;
};

inline constexpr std::array result_fields{
    Field{"log_kernel", "ln K", &Result::log_kernel},
    Field{"kernel", "K", &Result::kernel, Dimension::density},
    Field{"log_z", "ln Z", &Result::log_z},
    Field{"free_energy", "free energy", &Result::free_energy, Dimension::energy},
    Field{"energy", "energy", &Result::energy, Dimension::energy},
    Field{"kinetic_energy", "kinetic energy", &Result::kinetic_energy, Dimension::energy},
    Field{"entropy", "entropy", &Result::entropy, Dimension::entropy},
    Field{"heat_capacity", "heat capacity", &Result::heat_capacity, Dimension::entropy},
    Field{"gap", "gap", &Result::gap, Dimension::energy},
    Field{"variational_bound", "variational bound", &Result::variational_bound},
    Field{"validation_error", "validation error", &Result::validation_error},
};

struct NamedEstimate {
  std::string key;
  std::string label;
  Estimate estimate;
  Dimension dimension = Dimension::none;
};

/// A blank and the unit's name, or nothing.
std::string unit_suffix(const std::string& unit);
std::string unit_of(const Units& units, Dimension dimension, const Result& result);

/// Every single number of a result, levels and observables included.
std::vector<NamedEstimate> named_estimates(const Result& result);

/// "1.2345 +- 0.0012", with as many digits as the error justifies.
std::string with_error(const Estimate& estimate);

}  // namespace pathsum
