#pragma once

#include <functional>
#include <vector>

#include "pathsum/result.hpp"
#include "potential/study.hpp"

namespace pathsum {

/// Some questions of one kind, and how each method answers them.
struct Job {
  std::size_t questions = 1;
  /// Answers the questions with these numbers, in order.
  std::function<std::vector<Result>(Method, const Study&, const std::vector<std::size_t>&)> solve;
  /// Whether paths can be sampled for this; if not, only the grid applies.
  bool can_sample = true;
  /// Whether `auto` should try the generator before the grid.
  bool prefers_sampling = false;
  std::function<Boundary(std::size_t question)> boundary_of;
};

/// Runs the methods that the options ask for, and judges their results.
std::vector<Result> dispatch(const Problem& problem, const Study& study, const Job& job);

}  // namespace pathsum
