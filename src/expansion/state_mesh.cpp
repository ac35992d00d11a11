#include "expansion/state_mesh.hpp"

#include <algorithm>

namespace pathsum::expansion {
namespace {

Index survey_side(Index dimensions) { return std::array<Index, 3>{1024, 128, 40}[dimensions - 1]; }

Vector real_potential(const Scene& scene, const std::vector<Position>& nodes) {
  const Vector values = scene.potential(nodes).real();
  return values.array().isNaN().select(HUGE_VAL, values);
}

/// The lowest V in each slab across each axis, one axis per column.
Matrix valley_floors(const Scene& scene, const StateMesh& mesh) {
  const Vector values = real_potential(scene, mesh.nodes);
  Matrix floors = Matrix::Constant(mesh.side, mesh.region.dimensions, HUGE_VAL);
  for (Index n = 0; n < values.size(); ++n) {
    for (Index i = 0; i < floors.cols(); ++i)
      floors(mesh.step_of(n, i), i) = std::min(floors(mesh.step_of(n, i), i), values[n]);
  }
  return floors;
}

}  // namespace

Index fine_side(Index dimensions) { return std::array<Index, 3>{400, 128, 48}[dimensions - 1]; }

StateMesh::StateMesh(const Region& over, Index nodes_per_side)
    : region(over),
      side(nodes_per_side),
      nodes(std::lround(std::pow(side, over.dimensions)), Position::Zero()) {
  for (Index n = 0; n < std::ssize(nodes); ++n) {
    for (Index i = 0; i < region.dimensions; ++i) nodes[n][i] = coordinate(i, step_of(n, i));
  }
}

double StateMesh::cell_volume() const {
  return ((region.high - region.low).head(region.dimensions) / static_cast<double>(side)).prod();
}

double StateMesh::coordinate(Index axis, Index step) const {
  return std::lerp(region.low[axis], region.high[axis],
                   (static_cast<double>(step) + 0.5) / static_cast<double>(side));
}

Index StateMesh::step_of(Index node, Index axis) const {
  for (Index i = 0; i < axis; ++i) node /= side;
  return node % side;
}

std::vector<Probe> StateMesh::diagonal(double beta) const {
  std::vector<Probe> probes;
  probes.reserve(nodes.size());
  for (const Position& node : nodes) probes.push_back({node, node, beta});
  return probes;
}

std::vector<Density> StateMesh::marginals(const ComplexVector& shares, double error, bool is_complex) const {
  std::vector<Density> densities(region.dimensions);
  for (Index i = 0; i < region.dimensions; ++i) {
    ComplexVector marginal = ComplexVector::Zero(side);
    for (Index n = 0; n < shares.size(); ++n) marginal[step_of(n, i)] += shares[n];
    marginal /= coordinate(i, 1) - coordinate(i, 0);
    densities[i].error.assign(side, error * marginal.cwiseAbs().maxCoeff());
    for (Index step = 0; step < side; ++step) {
      densities[i].x.push_back(coordinate(i, step));
      densities[i].value.push_back(is_complex ? marginal[step].real() : std::max(marginal[step].real(), 0.0));
      if (is_complex) densities[i].imag.push_back(marginal[step].imag());
    }
  }
  return densities;
}

Region range_of_states(const Scene& scene, double beta, double depth) {
  const Landscape& landscape = scene.study.landscape;
  const Well& lowest = landscape.wells.at(0);
  const Position length = scene.length();
  const Position first = padded(lowest.at) * length;
  // A well that lies a little higher may hold the ground state all the same, so those count too.
  const double warmth = std::min(beta, depth / lowest.zero_point_energy());
  Region wells{scene.study.system.dimensions(), first, first};
  double bottom = lowest.energy;
  for (const Well& well : landscape.wells) {
    if (warmth * (well.level() - lowest.level()) > depth) continue;
    wells.low = wells.low.min(padded(well.at) * length);
    wells.high = wells.high.max(padded(well.at) * length);
    bottom = std::min(bottom, well.energy);
  }

  Region region = wells;
  Position margin = 6.0 * padded(lowest.widths) * length;
  for (int widenings = 0; widenings < 60; ++widenings) {
    const StateMesh mesh({wells.dimensions, wells.low - margin, wells.high + margin},
                         survey_side(wells.dimensions));
    const Matrix floors = valley_floors(scene, mesh);
    bool is_closed = true;
    for (Index i = 0; i < wells.dimensions; ++i) {
      const double spacing = (mesh.coordinate(i, 1) - mesh.coordinate(i, 0)) / length[i];
      const double level = lowest.energy + 0.25 / square(lowest.widths[i]);
      const auto walk = [&](Index direction, double start, double& end) {
        double decay = 0.0;
        for (Index step = direction > 0 ? 0 : mesh.side - 1; step >= 0 && step < mesh.side;
             step += direction) {
          end = mesh.coordinate(i, step);
          if ((end - start) * static_cast<double>(direction) <= 0.0) continue;
          decay += 2.0 * spacing * std::sqrt(2.0 * std::max(floors(step, i) - level, 0.0));
          if (decay >= depth && beta * (floors(step, i) - bottom) >= 1.3 * depth) return true;
        }
        return false;
      };
      const bool ends_below = walk(-1, wells.low[i], region.low[i]);
      if (walk(1, wells.high[i], region.high[i]) && ends_below) continue;
      margin[i] *= 1.5;
      is_closed = false;
    }
    if (is_closed) break;
  }
  // A range that is nearly centred is made so, which lets the fit use a symmetry of V.
  const Position reach = region.high.max(-region.low);
  const Eigen::Array<bool, 3, 1> is_centred = region.centre().abs() < 0.1 * reach;
  region.low = is_centred.select(-reach, region.low);
  region.high = is_centred.select(reach, region.high);
  return region;
}

std::vector<Probe> weakest_edges(const Scene& scene, const Region& region, double beta) {
  const StateMesh mesh(region, fine_side(region.dimensions));
  const Vector values = real_potential(scene, mesh.nodes);
  std::vector<Probe> probes;
  for (Index face = 0; face < 2 * region.dimensions; ++face) {
    Index best = -1;
    for (Index n = 0; n < values.size(); ++n) {
      const bool is_on_face = mesh.step_of(n, face / 2) == face % 2 * (mesh.side - 1);
      if (is_on_face && (best < 0 || values[n] < values[best])) best = n;
    }
    probes.push_back({mesh.nodes[best], mesh.nodes[best], beta});
  }
  return probes;
}

ComplexVector values_at(const Scene& scene, const Potential& function, const std::vector<Position>& nodes,
                        const ComplexVector& shares) {
  const System& system = scene.study.system;
  Matrix points(system.dimensions(), nodes.size());
  for (Index n = 0; n < points.cols(); ++n)
    points.col(n) = nodes[n].head(points.rows()).matrix().cwiseQuotient(system.length);
  const Eigen::ArrayXcd values = system.evaluate(function, points);
  const Eigen::ArrayXd sizes = shares.cwiseAbs();
  return (values.isFinite() || sizes > 1e-4 * sizes.maxCoeff()).select(values, 0.0);
}

}  // namespace pathsum::expansion
