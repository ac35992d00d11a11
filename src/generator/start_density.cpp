#include "generator/start_density.hpp"

#include <algorithm>
#include <numeric>

#include "generator/draw_kernels.hpp"
#include "harmonic/oscillator.hpp"
#include "linalg/lapack.hpp"
#include "nn/layer.hpp"

namespace pathsum {
namespace {

constexpr std::size_t max_centres = 12;
constexpr float total_defence = 0.004F;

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

StartDensity::StartDensity(const Guide& guide, double beta)
    : sites_(guide.spread.size()), spread_(guide.spread) {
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
    site.conditional_width = 1.0 / factor(i, i);
    site.width = std::sqrt(oscillator::thermal_variance(guide.quickness[i], beta)) / spread_[i];
    site.centres =
        guide.is_broad ? distinct({wells.row(i).begin(), wells.row(i).end()}, site.width) : std::vector{0.0};
    most_centres = std::max(most_centres, site.centres.size());
    std::vector<std::size_t> earlier(i);
    std::iota(earlier.rbegin(), earlier.rend(), 0);
    std::ranges::stable_sort(earlier, {},
                             [&](std::size_t j) { return -std::abs(regression_(static_cast<Index>(j), i)); });
    std::copy_n(earlier.begin(), std::min(earlier.size(), parent_count), site.parents.begin());
  }
  components_ = std::min(draw::max_components, most_centres * (d <= 3 ? 3 : 2));
}

void StartDensity::initialise(std::span<float> parameters) const {
  std::ranges::fill(parameters, 0.0F);
  for (std::size_t i = 0; i < sites_.size(); ++i) {
    const Site& site = sites_[i];
    const std::span<float> slopes = parameters.subspan(i * parameters_per_coordinate());
    const std::span<float> biases = slopes.subspan(3 * components_);
    const std::size_t wells = site.centres.size();
    const double width = wells == 1 ? std::min(site.conditional_width, 1.0) : site.width;
    const double lean = 1.0 / std::max(square(site.conditional_width), square(width));
    for (std::size_t k = 0; k < components_; ++k) {
      // The components of one well are set a little apart, so that training can tell them apart.
      const std::size_t in_this_well = (components_ - k % wells + wells - 1) / wells;
      const auto copies = static_cast<double>(in_this_well);
      const std::size_t copy = k / wells;
      const double apart = copies > 1 ? 0.9 * (static_cast<double>(copy) / (copies - 1) - 0.5) : 0.0;
      biases[k] = static_cast<float>(-std::log(copies));
      biases[components_ + k] = static_cast<float>(site.centres[k % wells] + apart * width);
      biases[2 * components_ + k] = static_cast<float>(std::log((copies > 1 ? 0.91 : 1.0) * width));
      slopes[k] = static_cast<float>(wells == 1 ? 0.0 : site.centres[k % wells] * std::min(lean, 4.0));
      slopes[components_ + k] = static_cast<float>(wells == 1 ? 1.0 : 0.0);
    }
  }
}

std::vector<float> StartDensity::headroom(const float* parameters, std::size_t site) const {
  const float* logits = parameters + site * parameters_per_coordinate() + 3 * components_;
  const std::size_t wells = sites_[site].centres.size();
  std::vector<float> tops(wells, -HUGE_VALF);
  for (std::size_t k = 0; k < components_; ++k) tops[k % wells] = std::max(tops[k % wells], logits[k]);
  const float least =
      std::ranges::max(tops) - 3.0F - std::log(static_cast<float>(sites_.size() * wells) / 2.0F);
  for (float& top : tops) top -= least;
  return tops;
}

void StartDensity::keep_wells_alive(std::span<float> parameters) const {
  for (std::size_t i = 0; i < sites_.size(); ++i) {
    const std::vector<double>& centres = sites_[i].centres;
    const std::vector<float> room = headroom(parameters.data(), i);
    const std::span<float> biases = parameters.subspan(i * parameters_per_coordinate() + 3 * components_);
    for (std::size_t k = 0; k < components_; ++k) {
      const std::size_t well = k % centres.size();
      biases[k] -= std::min(room[well], 0.0F);
      float& mean = biases[components_ + k];
      if (well > 0) mean = std::max(mean, static_cast<float>(0.7 * centres[well] + 0.3 * centres[well - 1]));
      if (well + 1 < centres.size())
        mean = std::min(mean, static_cast<float>(0.7 * centres[well] + 0.3 * centres[well + 1]));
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
  const Layer head{0, 1, 3 * components_};
  Buffer<float> uniform(d, columns);
  Buffer<float> field(2, columns);  // and the derivative with respect to it
  Buffer<float> outputs(head.outputs, columns);
  Buffer<float> parents(parent_count, columns);
  const Eigen::VectorXf zeros = Eigen::VectorXf::Zero(spread_.size());
  const auto scale = [&](const Vector& factors) {
    const Eigen::VectorXf single = factors.cast<float>();
    draw::blend({single.data(), local.view(), zeros.data(), local.view(), local.view(), d, columns});
  };
  if (key != nullptr) {
    fill_normal(*key, local.data(), local.size());
    fill_uniform(key->branch(0), uniform.data(), uniform.size());
    // One path from each slice of the first coordinate's mixture: the wells then fill evenly.
    for (std::size_t c = 0; c < columns; ++c)
      uniform[0][c] = (static_cast<float>(c) + uniform[0][c]) / static_cast<float>(columns);
  } else {
    scale(spread_.cwiseInverse());
  }

  for (std::size_t i = 0; i < d; ++i) {
    const float* own = parameters + i * parameters_per_coordinate();
    const std::size_t known = std::min(i, parent_count);
    for (std::size_t p = 0; p < known; ++p) std::copy_n(local[sites_[i].parents[p]], columns, parents[p]);
    multiply(DenseProduct<float>{
        {regression_.col(static_cast<Index>(i)).data(), 1, i}, local.view(), field.view(), columns});
    multiply(DenseProduct<float>{
        {own + head.end(), 1, known}, parents.view(), field.view(), columns, nullptr, true});
    head.forward<float>(own, field.view(), outputs.view(), columns);
    draw::mixture_step({.outputs = outputs.view(),
                        .components = components_,
                        .defence = total_defence / static_cast<float>(d),
                        .uniform = key != nullptr ? uniform[i] : nullptr,
                        .noise = local[i],
                        .log_ratio = log_ratio,
                        .against_normal = false,
                        .wants_derivatives = sink.data != nullptr,
                        .columns = columns});
    if (sink.data == nullptr) continue;
    const GradientSink<float> own_sink = sink.from(i * parameters_per_coordinate());
    head.add_gradient<float>(field.view(), outputs.view(), columns, own_sink);
    head.propagate_back<float>(own, outputs.view(), field.view().from_row(1), columns);
    accumulate(OuterProduct<float>{field.view().from_row(1), 1, parents.view(), known, columns,
                                   own_sink.from(head.end())});
  }
  scale(spread_);
  const auto log_volume = static_cast<float>(spread_.array().log().sum());
  for (std::size_t c = 0; c < columns; ++c) log_ratio[c] += log_volume;
}

}  // namespace pathsum
