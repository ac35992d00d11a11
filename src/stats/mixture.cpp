#include "stats/mixture.hpp"

#include <algorithm>

namespace pathsum {

GaussianMixture fit_mixture(Vector values, Index components) {
  // Few steps of expectation and maximisation from an even start leave a smooth density.
  constexpr int steps = 8;
  constexpr double prior_values = 12.0;
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  const auto quantile = [&](double share) {
    // Components crowd towards the tails, where a sampler must not be thin.
    const double stretched = 0.5 - 0.5 * std::cos(std::numbers::pi * std::clamp(share, 0.0, 1.0));
    return values[static_cast<Index>(stretched * (count - 1.0))];
  };
  const double spacing = 1.0 / static_cast<double>(components);
  GaussianMixture mixture{Eigen::ArrayXd(components), Eigen::ArrayXd(components), Eigen::ArrayXd(components)};
  for (Index k = 0; k < components; ++k) {
    const double share = (static_cast<double>(k) + 0.5) * spacing;
    mixture.shares[k] = std::sin(std::numbers::pi * share);
    mixture.means[k] = quantile(share);
    const double nearer =
        std::min(mixture.means[k] - quantile(share - spacing), quantile(share + spacing) - mixture.means[k]);
    mixture.widths[k] = 1.2 * nearer + 1e-3 * (values[values.size() - 1] - values[0]);
  }
  const Eigen::ArrayXd prior_variances = mixture.widths.square();
  const Eigen::ArrayXf x = values.cast<float>();
  Eigen::ArrayXXf parts(x.size(), components);
  for (int step = 0; step < steps; ++step) {
    for (Index k = 0; k < components; ++k) {
      const auto distances =
          (x - static_cast<float>(mixture.means[k])) / static_cast<float>(mixture.widths[k]);
      parts.col(k) = static_cast<float>(mixture.shares[k] / mixture.widths[k]) *
                     (-0.5F * distances.square()).max(-40.0F).exp();
    }
    const Eigen::ArrayXf densities = parts.rowwise().sum();
    mixture.log_likelihood =
        densities.log().mean() - std::log(std::sqrt(2.0 * std::numbers::pi) * mixture.shares.sum());
    parts.colwise() /= densities;
    for (Index k = 0; k < components; ++k) {
      const double held = parts.col(k).sum();
      mixture.shares[k] = (held + 1.0) / count;
      mixture.means[k] = ((parts.col(k) * x).sum() + mixture.means[k]) / (held + 1.0);
      const double scatter = (parts.col(k) * (x - static_cast<float>(mixture.means[k])).square()).sum();
      mixture.widths[k] = std::sqrt((scatter + prior_values * prior_variances[k]) / (held + prior_values));
    }
  }
  return mixture;
}

}  // namespace pathsum
