#include "grid/propagation.hpp"

#include <algorithm>
#include <array>

namespace pathsum {
namespace {

constexpr double max_operations = 2e11;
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

}  // namespace

std::optional<Propagated> propagate(const Mesh& mesh, const System& system, const Ends& ends,
                                    Executor& executor) {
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
        4.0 * steps * static_cast<double>(planes * coefficients.size() * mesh.size() * (axis.size + 8));
  }
  if (mesh.axes.size() == 1) out.operations *= 8.0;  // a matrix times one vector waits on memory
  if (!(out.operations < max_operations)) return std::nullopt;

  std::array<Matrix, 2> states;
  std::array<double, 2> log_norms{};
  for (std::size_t side = 0; side < sides; ++side) {
    states[side].setZero(mesh.size(), planes);
    states[side].col(0) = mesh.state_at(side == 0 ? ends.from : ends.to);
  }
  for (long step = 0; step < std::lround(steps); ++step) {
    executor.for_each(sides, [&](std::size_t side, std::size_t) {
      states[side] = hamiltonian.series(coefficients, std::move(states[side]));
      log_norms[side] += std::log(states[side].norm());
      states[side].normalize();
    });
    if (out.operations > 1e10 && executor.should_stop()) return std::nullopt;
  }

  ComplexMatrix halves = ComplexMatrix::Zero(mesh.size(), 2);
  for (std::size_t side = 0; side < 2; ++side) {
    const Matrix& state = states[side % sides];
    halves.col(static_cast<Index>(side)).real() = state.col(0);
    if (planes == 2) halves.col(static_cast<Index>(side)).imag() = state.col(1);
    add_reduced_matrices(mesh, state, out.reduced);
  }
  const Complex overlap = (halves.col(0).array() * halves.col(1).array()).sum();
  out.log_kernel = std::log(overlap) + log_norms[0] + log_norms[sides - 1] - ends.beta * potential.offset;
  out.rounding = 1e-15 * (std::sqrt(steps) / std::abs(overlap) +
                          ends.beta * (hamiltonian.half_range() + std::abs(potential.offset)));
  return out;
}

}  // namespace pathsum
