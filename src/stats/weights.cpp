#include "stats/weights.hpp"

#include "path/action_kernels.hpp"

namespace pathsum {
namespace {

/// Over the largest, which is finite.
Eigen::ArrayXd relative_weights(const Eigen::ArrayXd& logarithms, double top) {
  const std::size_t padded = round_up(logarithms.size(), column_block);
  Eigen::ArrayXd weights = Eigen::ArrayXd::Zero(static_cast<Index>(padded));
  weights.head(logarithms.size()) = logarithms - top;
  const Stream::Scope host(nullptr);
  action::exponentiate({weights.data(), nullptr, padded});
  weights.conservativeResize(logarithms.size());
  return weights;
}

}  // namespace

double log_sum(const Eigen::ArrayXd& logarithms) {
  const double top = logarithms.size() > 0 ? logarithms.maxCoeff() : -HUGE_VAL;
  return std::isfinite(top) ? top + std::log(relative_weights(logarithms, top).sum()) : top;
}

Eigen::ArrayXd normalised(const Eigen::ArrayXd& log_weights) {
  const double top = log_weights.maxCoeff();
  if (!std::isfinite(top)) return Eigen::ArrayXd::Zero(log_weights.size());
  const Eigen::ArrayXd weights = relative_weights(log_weights, top);
  return weights / weights.sum();
}

void choose_ancestors(const Eigen::ArrayXd& weights, double offset, std::span<std::uint32_t> ancestors) {
  const double space = weights.sum() / static_cast<double>(ancestors.size());
  Index last = weights.size() - 1;
  while (last > 0 && weights[last] == 0.0) --last;
  double mark = offset * space;
  std::uint32_t parent = 0;
  for (std::uint32_t& ancestor : ancestors) {
    while (parent < last && mark > weights[parent]) mark -= weights[parent++];
    ancestor = parent;
    mark += space;
  }
}

}  // namespace pathsum
