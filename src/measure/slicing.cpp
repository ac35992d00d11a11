#include "measure/slicing.hpp"

#include <algorithm>

#include "measure/measurement.hpp"

namespace pathsum {
namespace {

constexpr double fourth_order_ratio = 16.0;
/// How fast the error falls while a feature is about as narrow as a step.
constexpr double sharp_order = 2.5;

struct Extrapolation {
  double ratio;       ///< Of successive changes.
  double correction;  ///< As a share of the last change.
  double error;
};

/// Whether the changes are small and still shrink as a power, so that the error is not about to pass through
/// zero: a last change of earlier / 15 must be likelier than none, by `log_odds`.
bool is_regular(const SlicingEvidence& evidence, double earlier, double log_odds) {
  const double along = (evidence.last_change * std::conj(evidence.earlier_change)).real() /
                       (std::abs(evidence.earlier_change) + 1e-300);
  const double expected = earlier / 15.0;
  return earlier < 1e-3 * evidence.dimensions &&
         (along - 0.5 * expected) * expected >= log_odds * square(evidence.last_noise);
}

Extrapolation extrapolate(const SlicingEvidence& evidence, double last, double earlier, bool is_regular) {
  const double noise = evidence.last_noise + 1e-300;
  // Where the changes are lost in noise, the ratio between them falls back on a cautious prior.
  const double prior = evidence.is_smooth ? 8.0 : 2.5;
  const double measured = (earlier + prior * noise) / (last + noise);
  const bool changed_sign =
      (evidence.last_change * std::conj(evidence.earlier_change)).real() < 0.0 && last > 2.0 * noise;
  const double ratio = evidence.is_smooth ? std::clamp(measured, 3.0, changed_sign ? 4.0 : 14.0)
                                          : std::clamp(measured, 1.5, 4.0);
  // The ratio rises towards its limit as slices are added, so the true one lies between the two.
  const double correction = 2.0 / (ratio + fourth_order_ratio - 2.0);
  const double doubt = std::max(1.0 / (ratio - 1.0) - correction, 0.3 * correction);
  // On coarse slices the gradient term overshoots and Z comes out low; the error may then pass through
  // zero, and the last change says nothing. On x^8 and cos x it was up to 1/14 of the earlier change.
  // The ends of an open path can do the same with either sign.
  const bool may_cross = (evidence.earlier_change.real() > 0.0 || !evidence.is_closed) && !is_regular;
  const double crossing = earlier / (may_cross ? 50.0 : 150.0);
  return {ratio, correction, std::max(doubt * last, crossing)};
}

}  // namespace

SlicingError slicing_error(const SlicingEvidence& evidence) {
  const double last = std::abs(evidence.last_change);
  const double least_last = std::max(last - 2.5 * evidence.last_noise, 0.0);
  const bool knows_earlier = std::isfinite(evidence.earlier_noise);
  const double earlier = knows_earlier ? std::abs(evidence.earlier_change) : 8.0 * last;
  const double least_earlier =
      knows_earlier ? std::max(earlier - 2.5 * evidence.earlier_noise, 0.0) : 8.0 * least_last;
  const bool may_be_regular = is_regular(evidence, least_earlier, -3.0);
  const Extrapolation likely = extrapolate(evidence, last, earlier, is_regular(evidence, earlier, 2.0));
  return {.correction = likely.correction * evidence.last_change,
          .error = std::hypot(likely.error, evidence.last_noise / (likely.ratio - 1.0)),
          .certain_error = extrapolate(evidence, least_last, least_earlier, may_be_regular).error,
          .order = evidence.is_smooth ? (may_be_regular ? 3.8 : 3.3)
                                      : std::clamp(std::log2(likely.ratio) + 0.3, 1.5, 2.0)};
}

SlicingError checked_from_the_fine_side(const SlicingError& coarse, const SlicingEvidence& evidence,
                                        const FineEvidence& fine) {
  // A smooth V leaves a tenth of its error to the doublings after the first, and a sharp one more.
  constexpr double whole_over_rest = 3.0;
  constexpr double sharp_rest = 0.13;
  const Index later = fine.changes.size() - 1;
  const double rest = fine.changes.tail(later).abs().sum();
  const double rest_noise = fine.noise.tail(later).matrix().norm();
  const double bound = whole_over_rest * std::hypot(rest, rest_noise);
  SlicingError checked = coarse;
  if (bound > coarse.error) {
    checked.error = bound;
    checked.certain_error =
        std::max(coarse.certain_error, whole_over_rest * std::max(rest - 2.0 * rest_noise, 0.0));
    checked.order = std::min(coarse.order, sharp_order);
  }
  if (!(rest > 4.0 * rest_noise && rest > sharp_rest * std::abs(fine.changes[0]))) return checked;

  // The feature then makes most of the error, and the halvings measure it. They see each link alone, and were
  // within this share of the truth on thin barriers, cores and steps. What lies between links and at the ends
  // is of high order, so it is a small part of the last change.
  constexpr double local_doubt = 0.3;
  const double smooth_share = evidence.is_closed ? 1.0 / 12.0 : 1.0 / 8.0;
  const double last = std::abs(fine.changes[later]);
  const double ratio = std::min(last / (std::abs(fine.changes[later - 1]) + 1e-300), 0.7);
  const double beyond = fine.changes[later] * ratio / (1.0 - ratio);
  const double local = local_doubt * (fine.changes.abs().sum() + 3.0 * std::abs(beyond));
  const double between = smooth_share * std::abs(evidence.last_change);
  const double noise = std::hypot(fine.noise.matrix().norm(), smooth_share * evidence.last_noise);
  const SlicingError measured{
      .correction = {fine.changes.sum() + beyond, coarse.correction.imag()},
      .error = std::hypot(local, between, noise),
      .certain_error =
          std::hypot(local_doubt * rest, std::max(std::hypot(local, between) - 2.0 * noise, 0.0)),
      .order = std::min(coarse.order, sharp_order)};
  return measured.error < checked.error ? measured : checked;
}

Index multiple_of_four(double slices) {
  return 4 * static_cast<Index>(std::ceil(std::min(slices, 1e9) / 4.0));
}

Index more_slices(Index slices, const SlicingError& error, double allowed) {
  const double credible = std::min(std::max(1.2 * error.certain_error, 2.0 * allowed), error.error);
  const double factor =
      std::isfinite(error.error) ? std::pow(credible / (0.7 * allowed), 1.0 / error.order) : 3.0;
  return multiple_of_four(static_cast<double>(slices) * std::clamp(factor, 1.15, 3.0));
}

Extrapolated extrapolate_slices(const std::vector<const Tally*>& strata,
                                const std::vector<const Tally*>& halvings, Index windows,
                                const System& system, const Boundary& boundary) {
  const auto count = static_cast<double>(windows);
  const Jackknifed found = jackknife(strata, Measurement::basic_count, [&](const ComplexVector& means) {
    const Complex half = count * std::log(1.0 + means[Measurement::half_ratio] / count);
    const Complex quarter = count * std::log(1.0 + means[Measurement::quarter_ratio] / count);
    return ComplexVector{{means[0], -half, half - quarter}};
  });
  const bool knows_earlier = found.error(2) < 0.2 * std::sqrt(count);
  const SlicingEvidence evidence{found.values[1],
                                 found.error(1),
                                 found.values[2],
                                 knows_earlier ? found.error(2) : HUGE_VAL,
                                 system.traits().is_smooth && !system.has_walls(),
                                 boundary.is_closed(),
                                 static_cast<double>(system.dimensions())};
  const SlicingError coarse = slicing_error(evidence);
  if (halvings[0]->tiles() == 0) return {found.values[0] + coarse.correction, found.variances.row(0), coarse};
  constexpr Index levels = Midpoints::halvings;
  const Jackknifed fine = jackknife(halvings, 1 + levels, [](const ComplexVector& means) { return means; });
  const SlicingError slicing = checked_from_the_fine_side(
      coarse, evidence,
      {fine.values.tail(levels).real(), fine.variances.bottomRows(levels).rowwise().sum().cwiseSqrt()});
  return {found.values[0] + slicing.correction, found.variances.row(0), slicing};
}

}  // namespace pathsum
