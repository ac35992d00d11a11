#include "grid/propagation.hpp"

#include <algorithm>
#include <array>

#include "grid/profile.hpp"

namespace pathsum {
namespace {

constexpr double max_operations = 3e11;
constexpr Index max_points = 1'500'000;

/// Coefficients of exp(-z (x + 1)) in Chebyshev polynomials, for x that may lie `off_axis` from [-1, 1].
Vector chebyshev_coefficients(double z, double off_axis) {
  const double growth = std::acosh(Complex(-1.0, off_axis)).real();
  const auto terms = static_cast<Index>(24.0 + 1.2 * std::sqrt(80.0 * z) + 2.5 * z * growth);
  // Miller's backward recurrence for the Bessel functions I_k(z); their sum is known.
  Vector bessel = Vector::Zero(terms + 2);
  bessel[terms] = 1.0;
  for (Index k = terms; k > 0; --k) {
    bessel[k - 1] = bessel[k + 1] + 2.0 * static_cast<double>(k) / z * bessel[k];
    if (bessel[k - 1] > 1e100) bessel /= bessel[k - 1];
  }
  bessel.tail(terms + 1) *= 2.0;
  bessel /= bessel.sum();
  Index used = terms;
  while (used > 2 && std::log(bessel[used - 1]) + growth * static_cast<double>(used) < -41.0) --used;
  for (Index k = 1; k < used; k += 2) bessel[k] = -bessel[k];
  return bessel.head(used);
}

/// H mapped onto [-1, 1]. A state has one column for its real part and, if need be, one for its imaginary.
class ScaledHamiltonian {
 public:
  ScaledHamiltonian(const Mesh& mesh, const MeshPotential& potential)
      : mesh_(mesh),
        half_range_(0.5 * (mesh.top_kinetic_energy() + potential.values.real().maxCoeff())),
        real_(potential.values.real().array() / half_range_ - 1.0),
        imaginary_(potential.values.imag() / half_range_) {
    for (const Axis& axis : mesh.axes) twice_kinetic_.emplace_back(2.0 * axis.kinetic() / half_range_);
  }

  [[nodiscard]] double half_range() const { return half_range_; }
  [[nodiscard]] double off_axis() const { return imaginary_.abs().maxCoeff(); }

  /// out = 2 H in - out
  void recur(const Matrix& in, Matrix& out) const {
    out = 2.0 * (in.array().colwise() * real_) - out.array();
    if (in.cols() == 2) {
      out.col(0).array() -= 2.0 * imaginary_ * in.col(1).array();
      out.col(1).array() += 2.0 * imaginary_ * in.col(0).array();
    }
    for (std::size_t a = 0; a < twice_kinetic_.size(); ++a) mesh_.add_along(a, twice_kinetic_[a], in, out);
  }

  [[nodiscard]] Matrix series(const Vector& coefficients, Matrix state) const {
    Matrix next = Matrix::Zero(state.rows(), state.cols());
    recur(state, next);
    next *= 0.5;
    Matrix sum = coefficients[0] * state + coefficients[1] * next;
    for (Index k = 2; k < coefficients.size(); ++k) {
      recur(next, state);
      state.swap(next);
      sum += coefficients[k] * next;
    }
    return sum;
  }

 private:
  const Mesh& mesh_;
  double half_range_;
  Eigen::ArrayXd real_;
  Eigen::ArrayXd imaginary_;
  std::vector<Matrix> twice_kinetic_;
};

/// The two ends of a kernel after some time, each of unit norm.
struct Carried {
  ComplexMatrix states;
  Eigen::Array2d log_norms;
};

Profiles profile_of(const Study& study, const Mesh& mesh, const MeshPotential& potential,
                    const ComplexMatrix& states) {
  const auto some = [&](Index first, Index count) { return states.middleCols(first, count); };
  if (study.system.traits().is_complex)
    return profile<Complex>(study, mesh, potential, {states.cols(), some, true});
  const auto real = [&](Index first, Index count) { return some(first, count).real(); };
  return profile<double>(study, mesh, potential, {states.cols(), real, true});
}

/// The limits disturb the paths on their way, as they would a level, and also at each end.
Vector strain_of(const Study& study, const Mesh& mesh, const MeshPotential& potential, const Ends& ends,
                 const Carried& half, const Carried& whole, double log_kernel) {
  ComplexMatrix states(mesh.size(), 4);
  states << half.states, whole.states;
  const Profiles seen = profile_of(study, mesh, potential, states);
  Vector strain = ends.beta * seen.strain.leftCols(2).rowwise().mean();
  for (Index a = 0; a < ends.from.size(); ++a) {
    for (Index side = 0; side < 2; ++side) {
      const auto ripple = [&](Index at) { return std::abs(seen.ripples[a](at, 2 + side)); };
      // Below the rounding, a ripple tells nothing.
      const double error =
          std::max(ripple_near(mesh, a, side == 0 ? ends.to : ends.from, ripple) - 1e-14, 0.0);
      strain[limit_row(a, top_momentum)] +=
          std::min(error * std::exp(std::min(whole.log_norms[side] - log_kernel, 600.0)), 1e3);
    }
  }
  return strain;
}

}  // namespace

std::optional<Propagated> propagate(const Study& study, const Mesh& mesh, const Ends& ends) {
  const System& system = study.system;
  if (mesh.size() > max_points || std::ranges::max(mesh.axes, {}, &Axis::size).size > 2600)
    return std::nullopt;
  const MeshPotential potential = sample_potential(mesh, system, 4.0 * mesh.top_kinetic_energy());
  if (!std::isfinite(potential.offset)) return std::nullopt;
  const ScaledHamiltonian hamiltonian(mesh, potential);

  // A step that shrinks the state by more than a few e-folds would lose digits to cancellation.
  const double height = std::max(system.values(ends.from)[0], system.values(ends.to)[0]) - potential.offset;
  const double decay = std::max(height, 0.0) + 0.01 * mesh.top_kinetic_energy() +
                       potential.values.imag().cwiseAbs().maxCoeff();
  const double steps = std::ceil(0.5 * ends.beta * decay / 6.0);
  const Vector coefficients =
      chebyshev_coefficients(0.5 * ends.beta / steps * hamiltonian.half_range(), hamiltonian.off_axis());

  const auto planes = static_cast<Index>(system.traits().planes());
  const std::size_t sides = ends.from == ends.to ? 1 : 2;
  Propagated out;
  for (const Axis& axis : mesh.axes) {
    out.operations +=
        8.0 * steps * static_cast<double>(planes * coefficients.size() * mesh.size() * (axis.size + 8));
  }
  if (mesh.axes.size() == 1) out.operations *= 8.0;  // a matrix times one vector waits on memory
  if (!(out.operations < max_operations)) return std::nullopt;

  std::array<Matrix, 2> states;
  Eigen::Array2d log_norms = Eigen::Array2d::Zero();
  for (std::size_t side = 0; side < sides; ++side) {
    states[side].setZero(mesh.size(), planes);
    states[side].col(0) = mesh.sine_transformed(mesh.waves_at(side == 0 ? ends.from : ends.to));
  }
  std::array<Carried, 2> stages;
  for (Carried& stage : stages) {
    for (long step = 0; step < std::lround(steps); ++step) {
      const auto advance = [&](std::size_t side, std::size_t) {
        states[side] = hamiltonian.series(coefficients, std::move(states[side]));
        log_norms[static_cast<Index>(side)] += std::log(states[side].norm());
        states[side].normalize();
      };
      study.executor.for_each(sides, advance);
      if (out.operations > 1e10 && study.executor.should_stop()) return std::nullopt;
    }
    stage.states.setZero(mesh.size(), 2);
    for (Index side = 0; side < 2; ++side) {
      const Index source = side % static_cast<Index>(sides);
      stage.log_norms[side] = log_norms[source];
      stage.states.col(side).real() = states[source].col(0);
      if (planes == 2) stage.states.col(side).imag() = states[source].col(1);
    }
  }

  const auto& [half, whole] = stages;
  const Complex overlap = half.states.col(0).cwiseProduct(half.states.col(1)).sum();
  const Complex log_kernel = std::log(overlap) + half.log_norms.sum();
  out.log_kernel = log_kernel - ends.beta * potential.offset;
  out.strain = strain_of(study, mesh, potential, ends, half, whole, log_kernel.real());
  const ComplexVector sum = half.states.rowwise().mean();
  out.presence = {std::sqrt(ends.beta) * (sum.real() + sum.imag()), potential.offset, potential.ceiling};
  out.rounding = 1e-15 * (std::sqrt(steps) / std::abs(overlap) +
                          ends.beta * (hamiltonian.half_range() + std::abs(potential.offset)));
  // Rounding scatters a little of each state everywhere, and that reaches the other end too.
  out.rounding +=
      3e-16 * (whole.log_norms - log_kernel.real()).min(50.0).exp().sum() / std::sqrt(mesh.cell_volume());
  return out;
}

}  // namespace pathsum
