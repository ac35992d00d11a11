#include "grid/profile.hpp"

#include <algorithm>
#include <array>

namespace pathsum {
namespace {

/// The estimates below are the leading terms of perturbation series.
constexpr double safety = 3.0;

template <class Scalar>
Eigen::ArrayX<Scalar> narrowed(const ComplexVector& values) {
  if constexpr (std::is_same_v<Scalar, double>) {
    return values.real();
  } else {
    return values;
  }
}

/// V and the observables on one mesh.
template <class Scalar>
struct Samples {
  Mesh mesh;
  Eigen::ArrayX<Scalar> potential;
  std::vector<Eigen::ArrayXcd> observables;

  Samples(const Study& study, Mesh on, const ComplexVector& values)
      : mesh(std::move(on)), potential(narrowed<Scalar>(values)) {
    for (const auto& observable : study.observables)
      observables.emplace_back(mesh.sample(study.system, *observable));
  }

  [[nodiscard]] Complex mean(std::size_t o, const Eigen::ArrayX<Scalar>& density) const {
    return observables[o].isFinite().select(observables[o] * density, 0.0).sum();
  }

  [[nodiscard]] Eigen::VectorX<Scalar> marginal(std::size_t axis,
                                                const Eigen::ArrayX<Scalar>& density) const {
    using Slab = Eigen::Map<const Eigen::MatrixX<Scalar>>;
    const Index n = mesh.axes[axis].size;
    const Index inner = mesh.stride(axis);
    Eigen::VectorX<Scalar> sum = Eigen::VectorX<Scalar>::Zero(n);
    for (Index first = 0; first < density.size(); first += inner * n) {
      if (inner == 1) {
        sum += density.matrix().segment(first, n);
      } else {
        sum += Slab(&density[first], inner, n).colwise().sum().transpose();
      }
    }
    return sum;
  }
};

/// Looks at states on the mesh, and between its points along each axis.
template <class Scalar>
class Profiler {
 public:
  using States = Eigen::MatrixX<Scalar>;

  Profiler(const Study& study, const Mesh& mesh, const MeshPotential& potential, double distance_to_cut)
      : system_(study.system), distance_to_cut_(distance_to_cut), points_(study, mesh, potential.values) {
    for (std::size_t a = 0; a < mesh.axes.size(); ++a) {
      const Mesh between = mesh.between(a);
      midpoints_.emplace_back(study, between, potential.limited(between.sample(system_, *system_.potential)));
      responses_.emplace_back(
          (0.5 * square(mesh.axes[a].top_momentum()) + midpoints_[a].potential.real().max(0.0)).inverse());
      to_midpoints_.emplace_back(mesh.axes[a].to_shifted(0.5).cast<Scalar>());
      if (distance_to_cut < HUGE_VAL) kinetic_.emplace_back(mesh.axes[a].kinetic().cast<Scalar>());
    }
  }

  void measure(const States& states, Index first, Profiles& out) const {
    const Mesh& mesh = points_.mesh;
    const States pulled = points_.potential.matrix().asDiagonal() * states;
    if (!kinetic_.empty()) measure_contraction(states, pulled, first, out);
    Eigen::ArrayX<Scalar> density;
    for (Index s = 0; s < states.cols(); ++s) {
      const Index column = first + s;
      density = states.col(s).array().square();
      out.norm[column] = states.col(s).squaredNorm();
      out.potential_energy[column] = (density * points_.potential).sum();
      for (std::size_t o = 0; o < points_.observables.size(); ++o) {
        out.observables.col(column).segment(3 * o, 3) << points_.mean(o, density), 0.0,
            points_.observables[o].isFinite().select(0.0, density.abs()).sum();
      }
      for (std::size_t a = 0; a < mesh.axes.size(); ++a) measure_points(a, density, column, out);
    }
    for (std::size_t a = 0; a < mesh.axes.size(); ++a) measure_midpoints(a, states, pulled, first, out);
  }

 private:
  /// What H makes of a state, less its energy, lies among the states that the contraction left out.
  void measure_contraction(const States& states, States images, Index first, Profiles& out) const {
    for (std::size_t a = 0; a < kinetic_.size(); ++a) points_.mesh.add_along(a, kinetic_[a], states, images);
    for (Index s = 0; s < states.cols(); ++s) {
      const Scalar energy = states.col(s).cwiseProduct(images.col(s)).sum();
      const double residual = (images.col(s) - energy * states.col(s)).squaredNorm();
      out.strain(out.strain.rows() - 1, first + s) = safety * residual / distance_to_cut_;
    }
  }

  void measure_points(std::size_t a, const Eigen::ArrayX<Scalar>& density, Index column,
                      Profiles& out) const {
    const Axis& axis = points_.mesh.axes[a];
    const Eigen::VectorX<Scalar> shares = points_.marginal(a, density);
    out.marginals[a].col(column)(Eigen::seqN(1, axis.size, 2)) = shares;
    const auto i = static_cast<Index>(a);
    out.strain(limit_row(i, low_end), column) =
        end_strain(system_, points_.mesh, i, low_end) * std::abs(shares[0]);
    out.strain(limit_row(i, high_end), column) =
        end_strain(system_, points_.mesh, i, high_end) * std::abs(shares[axis.size - 1]);
  }

  /// V psi holds waves that are too fast for the mesh. They show on the midpoints, as the difference between
  /// multiplying by V before and after interpolating.
  void measure_midpoints(std::size_t a, const States& states, const States& pulled, Index first,
                         Profiles& out) const {
    const Samples<Scalar>& between = midpoints_[a];
    const States halfway = points_.mesh.along(a, to_midpoints_[a], states);
    States residuals = points_.mesh.along(a, to_midpoints_[a], pulled);
    Eigen::ArrayX<Scalar> density;
    for (Index s = 0; s < states.cols(); ++s) {
      const Index column = first + s;
      auto residual = residuals.col(s).array();
      residual -= between.potential * halfway.col(s).array();
      const double aliased =
          is_integrated(system_) ? 0.0 : std::abs((residual * halfway.col(s).array()).sum());
      const double left_out = (residual.abs2() * responses_[a]).sum();
      out.strain(limit_row(static_cast<Index>(a), top_momentum), column) =
          0.5 * safety * (aliased + left_out);
      if (!out.ripples.empty()) out.ripples[a].col(column) = residual * responses_[a];
      density = halfway.col(s).array().square();
      out.marginals[a].col(column)(Eigen::seqN(0, between.mesh.axes[a].size, 2)) =
          between.marginal(a, density);
      for (Index o = 0; o < std::ssize(between.observables); ++o)
        out.observables(3 * o + 1, column) +=
            std::abs(between.mean(o, density) - out.observables(3 * o, column));
    }
  }

  const System& system_;
  double distance_to_cut_;
  Samples<Scalar> points_;
  std::vector<Samples<Scalar>> midpoints_;
  std::vector<Eigen::ArrayXd> responses_;  ///< One over the least energy of a wave that is left out.
  std::vector<States> to_midpoints_;
  std::vector<States> kinetic_;
};

}  // namespace

double end_strain(const System& system, const Mesh& mesh, Index axis, Limit end) {
  const Axis& line = mesh.axes[axis];
  const bool is_wall = end == low_end ? line.low <= system.low[axis] : line.high >= system.high[axis];
  // Moving an end outwards lowers a level at the rate psi'^2 / 2, for at most an eighth of the box.
  return is_wall ? 0.0 : line.width() / (16.0 * line.spacing() * square(line.spacing()));
}

double ripple_near(const Mesh& mesh, std::size_t axis, const Vector& point,
                   const std::function<double(Index)>& ripple) {
  std::array<Index, 4> strides{1};
  Index corner = 0;
  for (Index a = 0; a < point.size(); ++a) {
    const Axis line = a == static_cast<Index>(axis) ? mesh.axes[a].midpoints() : mesh.axes[a];
    strides[a + 1] = strides[a] * line.size;
    const auto below = static_cast<Index>((point[a] - line.low) / line.spacing()) - 1;
    corner += strides[a] * std::clamp<Index>(below, 0, line.size - 2);
  }
  double largest = 0.0;
  for (Index steps = 0; steps < Index{1} << point.size(); ++steps) {
    Index at = corner;
    for (Index a = 0; a < point.size(); ++a) at += (steps >> a & 1) * strides[a];
    largest = std::max(largest, ripple(at));
  }
  return safety * largest / std::sqrt(mesh.cell_volume());
}

template <class Scalar>
Profiles profile(const Study& study, const Mesh& mesh, const MeshPotential& potential,
                 const StateSource<Scalar>& source) {
  const Index count = source.count;
  Profiles out{.potential_energy = ComplexVector(count),
               .observables = ComplexMatrix(3 * study.observables.size(), count),
               .strain = Matrix::Zero(limit_row(std::ssize(mesh.axes), low_end) + 1, count),
               .norm = Vector(count)};
  for (const Axis& axis : mesh.axes) out.marginals.emplace_back(2 * axis.size + 1, count);
  for (std::size_t a = 0; source.keeps_ripples && a < mesh.axes.size(); ++a)
    out.ripples.emplace_back(mesh.between(a).size(), count);
  const Profiler<Scalar> profiler(study, mesh, potential, source.distance_to_cut);
  // A tile's states stay in the cache.
  const Index tile = std::max<Index>(1, (mesh.axes.size() == 1 ? 100'000 : 12'000) / mesh.size());
  study.executor.for_each((count + tile - 1) / tile, [&](std::size_t number, std::size_t) {
    const Index first = static_cast<Index>(number) * tile;
    profiler.measure(source.states(first, std::min(tile, count - first)), first, out);
  });
  return out;
}

template Profiles profile(const Study&, const Mesh&, const MeshPotential&, const StateSource<double>&);
template Profiles profile(const Study&, const Mesh&, const MeshPotential&, const StateSource<Complex>&);

}  // namespace pathsum
