#include "generator/start_density.hpp"

#include <algorithm>
#include <numeric>

#include "harmonic/oscillator.hpp"
#include "linalg/lapack.hpp"

namespace pathsum {
namespace {

constexpr std::size_t max_centres = 12;
constexpr std::size_t components_per_well = 5;
/// With more, a neighbour would decide the well before anything is learned.
constexpr double strongest_lean = 4.0;
/// Slows the single components' means and widths, whose effect is far from linear.
constexpr float component_gain = 0.3F;

/// The share of paths that start from a wide Gaussian. It adds about half as much to the variance, and a
/// tight tolerance brings enough paths to find what the mixture misses with less.
float total_defence(double tolerance) { return static_cast<float>(std::clamp(2.0 * tolerance, 2e-4, 4e-3)); }

/// The distinct values, to within `width`; evenly spaced ones, and a larger width, if they are too many.
std::vector<double> distinct(std::vector<double> values, double& width) {
  std::ranges::sort(values);
  std::vector<double> centres;
  for (auto first = values.begin(); first != values.end();) {
    const auto last = std::upper_bound(first, values.end(), *first + 1.5 * width);
    centres.push_back(std::accumulate(first, last, 0.0) / static_cast<double>(last - first));
    first = last;
  }
  if (centres.size() <= max_centres) return centres;
  const Vector even = Vector::LinSpaced(max_centres, values.front(), values.back());
  width = std::max(width, 0.6 * (even[1] - even[0]));
  return {even.begin(), even.end()};
}

}  // namespace

StartDensity::StartDensity(const Guide& guide, double beta, double tolerance)
    : sites_(guide.spread.size()),
      spread_(guide.spread),
      defence_(total_defence(tolerance) / static_cast<float>(sites_.size())) {
  const Reference& reference = guide.reference;
  const Index d = spread_.size();
  const Matrix modes = spread_.asDiagonal() * reference.to_local(reference.modes);
  const Vector precisions =
      reference.frequencies.unaryExpr([&](double w) { return 1.0 / oscillator::thermal_variance(w, beta); });
  // Eliminating the later coordinates from the precision leaves each one's law given the earlier.
  const Matrix reversed = (modes * precisions.asDiagonal() * modes.transpose()).reverse();
  const Matrix factor = cholesky(reversed).value_or(Matrix::Identity(d, d)).reverse();
  regression_ = (-factor * factor.diagonal().cwiseInverse().asDiagonal()).cast<float>();

  if (guide.sample.size() > 0) {
    cover_sample(guide, factor.diagonal().cwiseAbs2());
  } else {
    cover_wells(guide, beta, factor.diagonal().cwiseAbs2());
  }
}

void StartDensity::cover_wells(const Guide& guide, double beta, const Vector& precisions) {
  Matrix wells(spread_.size(), std::ssize(guide.wells));
  for (Index w = 0; w < wells.cols(); ++w) wells.col(w) = guide.wells[w].at - guide.reference.centre;
  wells = spread_.cwiseInverse().asDiagonal() * guide.reference.to_local(wells);
  std::size_t most_centres = 1;
  for (Index i = 0; i < wells.rows(); ++i) {
    Site& site = sites_[i];
    choose_parents(i, regression_.col(i));
    site.width = std::sqrt(oscillator::thermal_variance(guide.quickness[i], beta)) / spread_[i];
    site.centres =
        guide.is_broad ? distinct({wells.row(i).begin(), wells.row(i).end()}, site.width) : std::vector{0.0};
    if (site.centres.size() == 1) site.width = std::min(1.0 / std::sqrt(precisions[i]), 1.0);
    if (site.centres.size() > 1)
      site.lean = std::min({precisions[i], 1.0 / square(site.width), strongest_lean});
    most_centres = std::max(most_centres, site.centres.size());
  }
  components_ = std::min(draw::max_components, most_centres * components_per_well);
  for (Site& site : sites_) lay_out(components_over_wells(site), site);
}

void StartDensity::cover_sample(const Guide& guide, const Vector& precisions) {
  constexpr std::size_t fitted_components = 12;
  // In the log likelihood, over a normal law's. A quartic well gains a third of this.
  constexpr double gain_of_wells = 0.1;
  const double normal_likelihood = -0.5 * std::log(2.0 * std::numbers::pi * std::numbers::e);
  components_ = fitted_components;
  const Matrix local = spread_.cwiseInverse().asDiagonal() *
                       guide.reference.to_local(guide.sample.colwise() - guide.reference.centre);
  // Coordinates also depend on each other through their sizes, as those of one particle near a core do.
  const Matrix sizes =
      (local.cwiseAbs().colwise() - local.cwiseAbs().rowwise().mean()).rowwise().normalized();
  const Matrix of_sizes = sizes * sizes.transpose();
  const Matrix mixed = sizes * local.rowwise().normalized().transpose();
  for (Index i = 0; i < local.rows(); ++i) {
    const Eigen::ArrayXd linear = regression_.col(i).cast<double>();
    const Eigen::ArrayXd strength =
        (linear.square() + of_sizes.col(i).array().square() + mixed.col(i).array().square() +
         mixed.row(i).transpose().array().square())
            .sqrt();
    choose_parents(i, (linear < 0.0).select(-strength, strength).cast<float>());
    Site& site = sites_[i];
    site.centres = {0.0};
    const Vector values = local.row(i);
    GaussianMixture mixture = fit_mixture(values, static_cast<Index>(components_));
    if (mixture.log_likelihood > normal_likelihood + gain_of_wells) {
      site.lean = std::min(precisions[i], strongest_lean);
    } else {
      mixture = fit_mixture(values - local.topRows(i).transpose() * linear.head(i).matrix(),
                            static_cast<Index>(components_));
    }
    lay_out(mixture, site);
  }
}

void StartDensity::choose_parents(Index site, const Eigen::VectorXf& couplings) {
  std::vector<std::uint32_t> earlier(site);
  std::iota(earlier.rbegin(), earlier.rend(), 0);
  std::ranges::stable_sort(earlier, {}, [&](Index j) { return -std::abs(couplings[j]); });
  draw::Clues& clues = sites_[site].clues;
  clues.known = std::min(earlier.size(), draw::parent_count);
  for (std::size_t p = 0; p < clues.known; ++p) {
    clues.parents[p] = earlier[p];
    clues.couplings[p] = couplings[earlier[p]];
  }
}

GaussianMixture StartDensity::components_over_wells(const Site& site) const {
  const auto count = static_cast<Index>(components_);
  const Index wells = std::ssize(site.centres);
  GaussianMixture mixture{Eigen::ArrayXd(count), Eigen::ArrayXd(count), Eigen::ArrayXd(count)};
  for (Index k = 0; k < count; ++k) {
    // A well's components are evenly spaced, and add up to its Gaussian.
    const Index in_this_well = (count - k % wells + wells - 1) / wells;
    const Index place = k / wells;
    const double narrowing = std::pow(static_cast<double>(in_this_well), -0.27);
    const double apart = 0.8 * narrowing * static_cast<double>(2 * place + 1 - in_this_well);
    mixture.shares[k] = std::exp(-0.5 * square(apart) / (1.001 - square(narrowing)));
    mixture.means[k] = site.centres[k % wells] + apart * site.width;
    mixture.widths[k] = narrowing * site.width;
  }
  // Wells start with equal shares, however many components each has.
  for (Index well = 0; well < wells; ++well) {
    auto shares = mixture.shares(Eigen::seq(well, count - 1, wells));
    shares /= shares.sum();
  }
  return mixture;
}

void StartDensity::lay_out(const GaussianMixture& mixture, Site& site) const {
  const auto count = static_cast<Index>(components_);
  const Eigen::ArrayXd& means = mixture.means;
  Vector outputs(3 * count);
  outputs << mixture.shares.log(), means / component_gain, mixture.widths.log() / component_gain;
  Matrix motions = Matrix::Zero(3 * count, motion_count);
  motions.col(tilt).head(count) = means;
  motions.col(bulge).head(count) = means.square() / 2.0;
  motions.col(twist).head(count) = means.cube() / 4.0;
  motions.col(shift).segment(count, count).setConstant(1.0 / component_gain);
  motions.col(stretch).segment(count, count) = means;
  motions.col(swell).tail(count).setOnes();
  site.first_outputs = outputs.cast<float>();
  site.motions = motions.cast<float>();
}

void StartDensity::initialise(std::span<float> parameters) const {
  std::ranges::fill(parameters, 0.0F);
  for (std::size_t i = 0; i < sites_.size(); ++i) {
    const Site& site = sites_[i];
    const std::span<float> own = parameters.subspan(i * parameters_per_coordinate());
    std::ranges::copy(site.first_outputs, own.begin());
    const bool is_single = site.lean == 0.0;
    own[leaning().offset + (is_single ? shift : tilt) * std::size_t{draw::clue_count} + draw::field] =
        is_single ? 1.0F : static_cast<float>(site.lean);
  }
}

Eigen::VectorXf StartDensity::outputs_at_rest(const float* parameters, std::size_t site) const {
  using Values = Eigen::Map<const Eigen::VectorXf>;
  const float* own = parameters + site * parameters_per_coordinate();
  const Eigen::MatrixXf& motions = sites_[site].motions;
  return Values(own, motions.rows()) + motions * Values(own + leaning().biases(), motion_count);
}

std::vector<float> StartDensity::headroom(const float* parameters, std::size_t site) const {
  const Eigen::VectorXf logits = outputs_at_rest(parameters, site);
  const std::size_t wells = sites_[site].centres.size();
  std::vector<float> tops(wells, -HUGE_VALF);
  for (std::size_t k = 0; k < components_; ++k)
    tops[k % wells] = std::max(tops[k % wells], logits[static_cast<Index>(k)]);
  const float least =
      std::ranges::max(tops) - 3.0F - std::log(static_cast<float>(sites_.size() * wells) / 2.0F);
  for (float& top : tops) top -= least;
  return tops;
}

void StartDensity::keep_wells_alive(std::span<float> parameters) const {
  for (std::size_t i = 0; i < sites_.size(); ++i) {
    const std::vector<double>& centres = sites_[i].centres;
    if (centres.size() == 1) continue;
    const std::vector<float> room = headroom(parameters.data(), i);
    const Eigen::VectorXf moves = outputs_at_rest(parameters.data(), i) - sites_[i].first_outputs;
    const std::span<float> own = parameters.subspan(i * parameters_per_coordinate());
    for (std::size_t k = 0; k < components_; ++k) {
      const std::size_t well = k % centres.size();
      own[k] -= std::min(room[well], 0.0F);
      const double below = well > 0 ? centres[well - 1] - centres[well] : -HUGE_VAL;
      const double above = well + 1 < centres.size() ? centres[well + 1] - centres[well] : HUGE_VAL;
      const double move = component_gain * moves[static_cast<Index>(components_ + k)];
      own[components_ + k] +=
          static_cast<float>((std::clamp(move, 0.3 * below, 0.3 * above) - move) / component_gain);
    }
  }
}

void StartDensity::draw(const float* parameters, const RandomKey* key, Buffer<float>& local, float* log_ratio,
                        GradientSink<float> sink) const {
  const std::size_t columns = local.columns();
  const std::size_t d = sites_.size();
  const Layer layer = leaning();
  Buffer<float> uniform(d, columns);
  Buffer<float> clues(draw::clue_count + draw::parent_count, columns);
  Buffer<float> amplitudes(motion_count, columns);
  Buffer<float> outputs(3 * components_, columns);
  const Eigen::VectorXf zeros = Eigen::VectorXf::Zero(spread_.size());
  const auto scale = [&](const Vector& factors) {
    const Eigen::VectorXf single = factors.cast<float>();
    draw::blend({mirror(single), local.view(), mirror(zeros), local.view(), local.view(), d, columns});
  };
  if (key != nullptr) {
    fill_normal(*key, local.data(), local.size());
    fill_uniform(key->branch(0), uniform.data(), uniform.size());
    // One path from each slice of the first coordinate's mixture: the wells then fill evenly.
    draw::add_ramp({.values = uniform[0],
                    .factor = 1.0F / static_cast<float>(columns),
                    .slope = 1.0F,
                    .columns = columns});
  } else {
    scale(spread_.cwiseInverse());
  }

  for (std::size_t i = 0; i < d; ++i) {
    const float* own = parameters + i * parameters_per_coordinate();
    const Weights<float> motions{sites_[i].motions.data(), outputs.rows(), motion_count, 1, outputs.rows()};
    multiply(DenseProduct<float>{
        {regression_.col(static_cast<Index>(i)).data(), 1, i}, local.view(), clues.view(), columns});
    draw::Clues task = sites_[i].clues;
    std::copy_n(own + layer.end(), draw::parent_count, task.learned.begin());
    task.local = local.view();
    task.out = clues.view();
    task.columns = columns;
    draw::clues(task);
    layer.forward<float>(own, clues.view(), amplitudes.view(), columns);
    multiply(DenseProduct<float>{motions, amplitudes.view(), outputs.view(), columns, own});
    draw::mixture_step({.outputs = outputs.view(),
                        .components = components_,
                        .mean_gain = component_gain,
                        .width_gain = component_gain,
                        .defence = defence_,
                        .uniform = key != nullptr ? uniform[i] : nullptr,
                        .noise = local[i],
                        .log_ratio = log_ratio,
                        .against_normal = false,
                        .wants_derivatives = sink.data != nullptr,
                        .columns = columns});
    if (sink.data == nullptr) continue;
    const GradientSink<float> own_sink = sink.from(i * parameters_per_coordinate());
    accumulate(OuterProduct<float>{outputs.view(), outputs.rows(), {}, 1, columns, own_sink});
    multiply(DenseProduct<float>{motions.transposed(), outputs.view(), amplitudes.view(), columns});
    layer.add_gradient<float>(clues.view(), amplitudes.view(), columns, own_sink);
    layer.propagate_back<float>(own, amplitudes.view(), clues.view(), columns);
    accumulate(OuterProduct<float>{clues.view(), 1, clues.view().from_row(draw::clue_count), task.known,
                                   columns, own_sink.from(layer.end())});
  }
  scale(spread_);
  const auto log_volume = static_cast<float>(spread_.array().log().sum());
  draw::add_ramp({.values = log_ratio, .constant = log_volume, .columns = columns});
}

}  // namespace pathsum
