#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pathsum/result.hpp"

namespace pathsum {

struct Field {
  std::string_view key;
  std::string_view label;
  std::optional<Estimate> Result::* member;
};

inline constexpr std::array result_fields{
    Field{"log_kernel", "ln K", &Result::log_kernel},
    Field{"kernel", "K", &Result::kernel},
    Field{"log_z", "ln Z", &Result::log_z},
    Field{"free_energy", "free energy", &Result::free_energy},
    Field{"energy", "energy", &Result::energy},
    Field{"kinetic_energy", "kinetic energy", &Result::kinetic_energy},
    Field{"entropy", "entropy", &Result::entropy},
    Field{"heat_capacity", "heat capacity", &Result::heat_capacity},
    Field{"gap", "gap", &Result::gap},
    Field{"variational_bound", "variational bound", &Result::variational_bound},
};

struct NamedEstimate {
  std::string key;
  std::string label;
  Estimate estimate;
};

/// Every single number of a result, levels and observables included.
std::vector<NamedEstimate> named_estimates(const Result& result);

/// "1.2345 +- 0.0012", with as many digits as the error justifies.
std::string with_error(const Estimate& estimate);

}  // namespace pathsum
