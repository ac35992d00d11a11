#include "grid/level_sums.hpp"

#include <algorithm>

namespace pathsum {

LevelSums::LevelSums(const Study& study, const Mesh& mesh, const Spectrum& spectrum)
    : system_(study.system),
      mesh_(mesh),
      spectrum_(spectrum),
      excitations_(spectrum.energies().real().array() - spectrum.energies()[0].real()),
      peak_(1.0 / std::sqrt(mesh.cell_volume())) {
  const Matrix states = spectrum.real_states();
  in_waves_ = mesh.sine_transformed(states).transpose();
  const Profiles levels = spectrum.profiles(study, true);
  strains_ = levels.strain.transpose();
  for (std::size_t a = 0; a < mesh.axes.size(); ++a) {
    ripples_.emplace_back(levels.ripples[a].real().transpose());
    for (const Index end : {Index{0}, mesh.axes[a].size - 1}) {
      std::vector<Index> face;
      for (Index p = 0; p < mesh.size(); ++p) {
        if (p / mesh.stride(a) % mesh.axes[a].size == end) face.push_back(p);
      }
      faces_.emplace_back(states(face, Eigen::indexing::all).transpose());
    }
  }
}

Vector LevelSums::add(std::span<const Ends> points, Index first, GridAnswer& answer) const {
  Matrix halves = in_waves_ * mesh_.waves_at(as_columns(points));
  const double lowest = spectrum_.energies()[0].real() + spectrum_.offset();
  Vector worst = Vector::Zero(strains_.cols());
  Vector strain(strains_.cols());
  Sum sum;
  for (Index p = 0; p < std::ssize(points); ++p) {
    sum.beta = points[p].beta;
    sum.decay = (-0.5 * sum.beta * excitations_).max(-150.0).exp();
    auto ends = halves.middleCols<2>(2 * p);
    ends.array().colwise() *= sum.decay.array();
    sum.kernel = std::max(std::abs(ends.col(0).dot(ends.col(1))), 1e-300);
    sum.noise = 3e-15 * peak_ * (ends.col(0).cwiseAbs() + ends.col(1).cwiseAbs()).dot(sum.decay);
    answer.values[first + p] = std::log(sum.kernel) - sum.beta * lowest + system_.log_density_factor();
    const double shifted =
        sum.beta * spectrum_.rounding() * ends.col(0).cwiseProduct(ends.col(1)).cwiseAbs().sum();
    answer.rounding[first + p] = std::min((sum.noise + shifted) / sum.kernel, 1e3);
    strain.setZero();
    add_strain(sum, ends.col(0), points[p].to, strain);
    add_strain(sum, ends.col(1), points[p].from, strain);
    answer.doubts[first + p] = strain.sum();
    worst = worst.cwiseMax(strain);
  }
  return worst;
}

/// One end's part, from its state at half the time. The limits disturb the paths on their way, as they would
/// a level, and also where they arrive.
void LevelSums::add_strain(const Sum& sum, const Eigen::Ref<const Vector>& half, const Vector& arrival,
                           Vector& strain) const {
  const double weight = 0.5 * sum.beta / (half.squaredNorm() + 1e-300);
  const auto as_share = [&](double error) { return std::clamp((error - sum.noise) / sum.kernel, 0.0, 1e3); };
  for (Index a = 0; a < arrival.size(); ++a) {
    // Open levels all touch the ends, but their sum need not.
    for (const Limit end : {low_end, high_end}) {
      const double share = faces_[2 * a + end].transpose().lazyProduct(half).squaredNorm();
      strain[limit_row(a, end)] += weight * share * end_strain(system_, mesh_, a, end);
    }
    const auto ripple = [&](Index at) {
      return std::abs(ripples_[a].col(at).dot(half.cwiseProduct(sum.decay)));
    };
    const Index row = limit_row(a, top_momentum);
    strain[row] += weight * strains_.col(row).dot(half.cwiseAbs2()) +
                   as_share(ripple_near(mesh_, a, arrival, std::cref(ripple)));
  }
  if (arrival.size() == 1) return;
  // A contraction bends the states that it keeps, and leaves out those above its cut.
  const double distance = spectrum_.distance_to_cut();
  const double bent =
      std::sqrt(strains_.rightCols<1>().dot(half.cwiseProduct(sum.decay).cwiseAbs2()) / distance);
  strain[strain.size() - 1] += as_share(0.1 * peak_ * (bent + peak_ * std::exp(-sum.beta * distance)));
}

}  // namespace pathsum
