#include "generator/start_density.hpp"

#include <algorithm>
#include <numeric>

#include "harmonic/oscillator.hpp"
#include "linalg/lapack.hpp"

namespace pathsum {
namespace {

constexpr std::size_t max_centres = 12;
constexpr std::size_t components_per_well = 5;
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

  Matrix wells(d, std::ssize(guide.wells));
  for (Index w = 0; w < wells.cols(); ++w) wells.col(w) = guide.wells[w].at - reference.centre;
  wells = spread_.cwiseInverse().asDiagonal() * reference.to_local(wells);
  std::size_t most_centres = 1;
  for (Index i = 0; i < d; ++i) {
    Site& site = sites_[i];

    site.width = std::sqrt(oscillator::thermal_variance(guide.quickness[i], beta)) / spread_[i];
    site.centres =
        guide.is_broad ? distinct({wells.row(i).begin(), wells.row(i).end()}, site.width) : std::vector{0.0};
    if (site.centres.size() == 1) site.width = std::min(1.0 / factor(i, i), 1.0);
    site.lean = std::min({square(factor(i, i)), 1.0 / square(site.width), 4.0});
    most_centres = std::max(most_centres, site.centres.size());
    choose_parents(i);
  }
  components_ = std::min(draw::max_components, most_centres * components_per_well);
  for (Site& site : sites_) lay_out_components(site);
}

void StartDensity::choose_parents(Index site) {
  std::vector<std::uint32_t> earlier(site);
  std::iota(earlier.rbegin(), earlier.rend(), 0);
  std::ranges::stable_sort(earlier, {}, [&](Index j) { return -std::abs(regression_(j, site)); });
  draw::Clues& clues = sites_[site].clues;
  clues.known = std::min(earlier.size(), draw::parent_count);
  for (std::size_t p = 0; p < clues.known; ++p) {
    clues.parents[p] = earlier[p];
    clues.couplings[p] = regression_(earlier[p], site);
  }
}

void StartDensity::lay_out_components(Site& site) const {
  const auto count = static_cast<Index>(components_);
  const Index wells = std::ssize(site.centres);
  Vector outputs(3 * count);
  Matrix motions = Matrix::Zero(3 * count, motion_count);
  for (Index k = 0; k < count; ++k) {
    // A well's components are evenly spaced, and add up to its Gaussian.
    const Index in_this_well = (count - k % wells + wells - 1) / wells;
    const Index place = k / wells;
    const double narrowing = std::pow(static_cast<double>(in_this_well), -0.27);
    const double apart = 0.8 * narrowing * static_cast<double>(2 * place + 1 - in_this_well);
    const double mean = site.centres[k % wells] + apart * site.width;
    outputs[k] = -0.5 * square(apart) / (1.001 - square(narrowing));
    outputs[count + k] = mean / component_gain;
    outputs[2 * count + k] = std::log(narrowing * site.width) / component_gain;
    motions(k, tilt) = mean;
    motions(k, bulge) = square(mean) / 2.0;
    motions(k, twist) = mean * square(mean) / 4.0;
    motions(count + k, shift) = 1.0 / component_gain;
    motions(count + k, stretch) = mean;
    motions(2 * count + k, swell) = 1.0;
  }
  // Wells start with equal shares, however many components each has.
  for (Index well = 0; well < wells; ++well) {
    auto logits = outputs(Eigen::seq(well, count - 1, wells)).array();
    logits -= std::log(logits.exp().sum());
  }
  site.first_outputs = outputs.cast<float>();
  site.motions = motions.cast<float>();
}

void StartDensity::initialise(std::span<float> parameters) const {
  std::ranges::fill(parameters, 0.0F);
  for (std::size_t i = 0; i < sites_.size(); ++i) {
    const Site& site = sites_[i];
    const std::span<float> own = parameters.subspan(i * parameters_per_coordinate());
    std::ranges::copy(site.first_outputs, own.begin());
    const bool is_single = site.centres.size() == 1;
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

bool StartDensity::starves(const float* parameters, const Vector& point) const {
  for (Index i = 0; i < point.size(); ++i) {
    const std::vector<double>& centres = sites_[i].centres;
    const auto nearest = std::ranges::min_element(
        centres, {}, [&](double centre) { return std::abs(centre - point[i] / spread_[i]); });
    if (centres.size() > 1 && centres.size() < max_centres &&
        headroom(parameters, i)[nearest - centres.begin()] < 0.5F)
      return true;
  }
  return false;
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
