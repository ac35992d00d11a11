#include "stats/tally.hpp"

#include <algorithm>

namespace pathsum {

void WeightedSums::add(const WeightedSums& other) {
  if (sums.size() == 0) sums.setZero(other.sums.size());
  paths += other.paths;
  if (other.log_scale == -HUGE_VAL) return;
  const double common = std::max(log_scale, other.log_scale);
  const double mine = std::exp(log_scale - common);
  const double theirs = std::exp(other.log_scale - common);
  log_scale = common;
  sums = mine * sums + theirs * other.sums;
  moduli = mine * moduli + theirs * other.moduli;
  squares = square(mine) * squares + square(theirs) * other.squares;
  fourths = square(square(mine)) * fourths + square(square(theirs)) * other.fourths;
}

void Tally::add(const WeightedSums& tile) {
  if (bins_.size() < max_bins) bins_.emplace_back();
  bins_[tiles_++ % max_bins].add(tile);
  total_.add(tile);
}

Jackknifed jackknife(const std::vector<const Tally*>& strata, Index count, const Derived& derived) {
  double log_scale = -HUGE_VAL;
  for (const Tally* stratum : strata) log_scale = std::max(log_scale, stratum->total().log_scale);
  const auto rescaled = [&](const WeightedSums& part) -> ComplexVector {
    return part.log_scale == -HUGE_VAL ? ComplexVector::Zero(count).eval()
                                       : std::exp(part.log_scale - log_scale) * part.sums.head(count);
  };
  ComplexVector whole = ComplexVector::Zero(count);
  for (const Tally* stratum : strata) whole += rescaled(stratum->total()) / stratum->total().paths;
  // Phases are measured from the whole's, so that no leave-one-out value crosses the branch cut.
  const auto evaluate = [&](const ComplexVector& sums) {
    ComplexVector means = sums * (1.0 / sums[0]);
    means[0] = std::log(sums[0] / whole[0]) + std::log(whole[0]) + log_scale;
    return derived(means);
  };

  Jackknifed out{evaluate(whole)};
  out.variances.setZero(out.values.size(), std::ssize(strata));
  for (Index s = 0; s < std::ssize(strata); ++s) {
    const WeightedSums& total = strata[s]->total();
    const ComplexVector own = rescaled(total);
    const ComplexVector others = whole - own / total.paths;
    for (const WeightedSums& bin : strata[s]->bins()) {
      const double rest = total.paths - bin.paths;
      const ComplexVector without = evaluate(others + (own - rescaled(bin)) / rest);
      out.variances.col(s) += rest / total.paths * (without - out.values).cwiseAbs2();
    }
  }
  return out;
}

}  // namespace pathsum
