#pragma once

#include <set>
#include <string>
#include <string_view>

#include "pathsum/problem.hpp"
#include "potential/potential.hpp"
#include "potential/tape.hpp"

namespace pathsum {

class FormulaPotential final : public Potential {
 public:
  FormulaPotential(std::string_view text, const Parameters& parameters);

  [[nodiscard]] const PotentialTraits& traits() const override { return traits_; }
  void evaluate(const PotentialBatch& batch) const override;

  [[nodiscard]] const std::set<std::string>& parameters_used() const { return parameters_used_; }
  [[nodiscard]] const Tape& tape_with_gradient() const { return values_and_gradients_; }

 private:
  PotentialTraits traits_;
  Tape values_;
  Tape values_and_gradients_;
  std::set<std::string> parameters_used_;
};

}  // namespace pathsum
