#pragma once

#include <string>

#include "pathsum/problem.hpp"

namespace pathsum {

/// What a problem's units come to. Names are empty where a quantity has no unit.
struct Units {
  std::string energy;
  std::string length;
  std::string mass;
  double hbar = 1.0;       ///< In sqrt(energy * mass) * length.
  double boltzmann = 1.0;  ///< Energy per degree.
  double time_per_beta = 1.0;

  explicit Units(const Problem& problem);

  [[nodiscard]] std::string temperature() const { return energy.empty() ? "" : "K"; }
  [[nodiscard]] std::string beta() const { return energy.empty() ? "" : "1/" + bracketed_energy(); }
  [[nodiscard]] std::string time() const { return energy.empty() ? "" : "hbar/" + bracketed_energy(); }
  [[nodiscard]] std::string entropy() const { return energy.empty() ? "" : "k_B"; }
  [[nodiscard]] std::string density(std::size_t dimensions) const;

 private:
  [[nodiscard]] std::string bracketed_energy() const;
};

}  // namespace pathsum
