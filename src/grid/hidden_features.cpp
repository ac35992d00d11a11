#include "grid/hidden_features.hpp"

#include <array>
#include <numbers>

namespace pathsum {
namespace {

/// A Gaussian bump shows four widths away, so these see one a hundredth of the spacing wide.
constexpr Index shifts = 13;
/// How many cells each axis passes through. They spread the shifts evenly.
constexpr std::array<Index, 3> windings{1, 5, 3};

/// With each axis moved by its share of a cell.
Complex mean_when_shifted(const System& system, Mesh mesh, const Presence& presence, const Vector& shares) {
  Matrix amplitude = presence.amplitude;
  for (std::size_t a = 0; a < mesh.axes.size(); ++a) {
    const double share = shares[static_cast<Index>(a)];
    amplitude = mesh.along(a, mesh.axes[a].to_shifted(share), amplitude);
    mesh.axes[a] = mesh.axes[a].shifted(share);
  }
  const MeshPotential limits{.offset = presence.offset, .ceiling = presence.ceiling};
  return (limits.limited(mesh.sample(system, *system.potential)).array() * amplitude.array().square()).sum();
}

}  // namespace

Vector hidden_strain(const System& system, const Mesh& mesh, const Presence& presence) {
  const Index d = system.dimensions();
  const auto shares_at = [&](Index shift) {
    Vector shares(d);
    for (Index a = 0; a < d; ++a)
      shares[a] = (static_cast<double>(shift * windings[a] % shifts) + 0.25) / shifts;
    return shares;
  };
  Eigen::ArrayXcd means(shifts);
  for (Index shift = 0; shift < shifts; ++shift)
    means[shift] = mean_when_shifted(system, mesh, presence, shares_at(shift));
  Eigen::ArrayXcd rest = means - means.mean();
  const Eigen::ArrayXd angles =
      Eigen::ArrayXd::LinSpaced(shifts, 0.0, shifts - 1) * (2.0 * std::numbers::pi / shifts);
  for (Index a = 0; a < d; ++a) {
    const Eigen::ArrayXd turned = static_cast<double>(windings[a]) * angles;
    for (const Eigen::ArrayXd& wave : {turned.cos().eval(), turned.sin().eval()})
      rest -= 2.0 * (rest * wave).mean() * wave;
  }
  // A feature that one shift hits adds its height over the number of shifts, and the fit has taken a part of
  // it.
  const double size = 2.0 * rest.abs().mean();
  Vector strain = Vector::Constant(d, size);
  if (d == 1 || !(size > 1e-12 * std::abs(means[0]))) return strain;

  // A ridge that runs along an axis needs no more points on that one.
  Index worst = 0;
  rest.abs().maxCoeff(&worst);
  for (Index a = 0; a < d; ++a) {
    Vector shares = shares_at(worst);
    shares[a] = std::fmod(shares[a] + 0.5, 1.0);
    strain[a] = std::abs(mean_when_shifted(system, mesh, presence, shares) - means[worst]);
  }
  return size * strain / (strain.maxCoeff() + 1e-300);
}

}  // namespace pathsum
