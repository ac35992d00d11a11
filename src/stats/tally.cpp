#include "stats/tally.hpp"

#include <algorithm>

namespace pathsum {
namespace {

double log_scale_of_parts(const std::vector<const Tally*>& strata) {
  double log_scale = -HUGE_VAL;
  for (const Tally* stratum : strata) {
    if (!stratum->is_share()) log_scale = std::max(log_scale, stratum->total().log_scale);
  }
  return log_scale;
}

}  // namespace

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

double Tally::tail_count_of_bins() const {
  double squares = 0.0;
  double fourths = 1e-300;
  for (const WeightedSums& bin : bins_) {
    const double weight = is_share()
                              ? bin.paths / total_.paths
                              : std::exp(bin.log_scale - total_.log_scale) * bin.moduli / total_.moduli;
    squares += square(weight);
    fourths += square(square(weight));
  }
  return square(squares) / fourths;
}

Jackknifed jackknife(const std::vector<const Tally*>& strata, Index count, const Derived& derived) {
  const double log_scale = log_scale_of_parts(strata);
  // The sums, and then the moduli.
  const auto rescaled = [&](const WeightedSums& part, const Tally& stratum) -> ComplexVector {
    if (part.log_scale == -HUGE_VAL) return ComplexVector::Zero(count + 1);
    ComplexVector sums(count + 1);
    sums << part.sums.head(count), part.moduli;
    return std::exp(part.log_scale - (stratum.is_share() ? 0.0 : log_scale)) * sums;
  };
  ComplexVector parts = ComplexVector::Zero(count + 1);
  ComplexVector share = parts;
  for (const Tally* stratum : strata)
    (stratum->is_share() ? share : parts) += rescaled(stratum->total(), *stratum) / stratum->total().paths;
  const auto joined = [&](const ComplexVector& of_parts, const ComplexVector& of_share) -> ComplexVector {
    return of_parts.head(count) +
           of_parts[count].real() / (1.0 - of_share[count].real()) * of_share.head(count);
  };
  const ComplexVector whole = joined(parts, share);
  // Phases are measured from the whole's, so that no leave-one-out value crosses the branch cut.
  const auto evaluate = [&](const ComplexVector& sums) {
    ComplexVector means = sums * (1.0 / sums[0]);
    means[0] = std::log(sums[0] / whole[0]) + std::log(whole[0]) + log_scale;
    return derived(means);
  };

  Jackknifed out{evaluate(whole)};
  out.variances.setZero(out.values.size(), std::ssize(strata));
  for (Index s = 0; s < std::ssize(strata); ++s) {
    const Tally& stratum = *strata[s];
    const WeightedSums& total = stratum.total();
    const ComplexVector own = rescaled(total, stratum);
    const ComplexVector others = parts - own / total.paths;
    const auto bins = static_cast<double>(stratum.bins().size());
    for (const WeightedSums& bin : stratum.bins()) {
      const double rest = total.paths - bin.paths;
      const ComplexVector mean = (own - rescaled(bin, stratum)) / rest;
      const ComplexVector without =
          evaluate(stratum.is_share() ? joined(parts, mean) : joined(others + mean, share));
      out.variances.col(s) +=
          (stratum.is_share() ? 1.0 - 1.0 / bins : rest / total.paths) * (without - out.values).cwiseAbs2();
    }
  }
  return out;
}

Eigen::ArrayXd shares_of(const std::vector<const Tally*>& strata) {
  const double log_scale = log_scale_of_parts(strata);
  Eigen::ArrayXd shares(strata.size());
  double of_parts = 1e-300;
  double left = 1.0;
  for (Index s = 0; s < shares.size(); ++s) {
    const WeightedSums& total = strata[s]->total();
    const double scale = std::exp(total.log_scale - (strata[s]->is_share() ? 0.0 : log_scale));
    shares[s] = total.moduli > 0.0 ? scale * total.moduli / total.paths : 0.0;
    if (strata[s]->is_share()) {
      left -= shares[s];
    } else {
      of_parts += shares[s];
    }
  }
  for (Index s = 0; s < shares.size(); ++s) shares[s] *= strata[s]->is_share() ? 1.0 : left / of_parts;
  return shares;
}

double weight_of_one_path(const std::vector<const Tally*>& strata) {
  const Eigen::ArrayXd shares = shares_of(strata);
  double sum = 0.0;
  for (Index s = 0; s < shares.size(); ++s) {
    const WeightedSums& total = strata[s]->total();
    if (total.moduli > 0.0) sum += shares[s] * total.squares / square(total.moduli);
  }
  return sum;
}

}  // namespace pathsum
