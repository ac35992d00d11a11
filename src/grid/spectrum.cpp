#include "grid/spectrum.hpp"

#include <algorithm>

#include "grid/iteration.hpp"
#include "linalg/low_levels.hpp"

namespace pathsum {
namespace {

// These keep a run under 500 MB and about ten seconds.
constexpr Index max_real_basis = 2600;
constexpr Index max_complex_basis = 1300;
constexpr Index max_axis_points = 800;
constexpr Index max_stored_numbers = 12'000'000;

/// States on the first few axes, with the others held fixed.
using Block = Eigensystem<double>;

Index total_states(const std::vector<Block>& blocks) {
  Index count = 0;
  for (const Block& block : blocks) count += block.values.size();
  return count;
}

/// H between the states of blocks that lie along one more axis.
Matrix couple(const std::vector<Block>& blocks, const Matrix& kinetic) {
  const Index count = total_states(blocks);
  Matrix states(blocks.front().vectors.rows(), count);
  Vector energies(count);
  std::vector<Index> site;
  for (Index j = 0; j < std::ssize(blocks); ++j) {
    states.middleCols(std::ssize(site), blocks[j].values.size()) = blocks[j].vectors;
    energies.segment(std::ssize(site), blocks[j].values.size()) = blocks[j].values;
    site.insert(site.end(), blocks[j].values.size(), j);
  }
  Matrix hamiltonian = states.transpose() * states;
  for (Index j = 0, first = 0; j < std::ssize(blocks); first += blocks[j++].values.size()) {
    const Eigen::ArrayXd hops = kinetic.col(j)(site);
    hamiltonian.middleCols(first, blocks[j].values.size()).array().colwise() *= hops;
  }
  hamiltonian.diagonal() += energies;
  return hamiltonian;
}

/// Turns coefficients of the blocks' states into values on the mesh.
template <class Scalar>
Eigen::MatrixX<Scalar> expand(const std::vector<Matrix>& bases, const Eigen::MatrixX<Scalar>& coefficients) {
  if (bases.empty()) return coefficients;
  const Index inner = bases.front().rows();
  Eigen::MatrixX<Scalar> states(inner * std::ssize(bases), coefficients.cols());
  Index first = 0;
  for (Index j = 0; j < std::ssize(bases); ++j) {
    states.middleRows(j * inner, inner).noalias() =
        bases[j].template cast<Scalar>() * coefficients.middleRows(first, bases[j].cols());
    first += bases[j].cols();
  }
  return states;
}

std::vector<Matrix> take_bases(std::vector<Block>& blocks) {
  std::vector<Matrix> bases;
  bases.reserve(blocks.size());
  for (Block& block : blocks) bases.push_back(std::move(block.vectors));
  return bases;
}

class Contraction {
 public:
  Contraction(const Mesh& mesh, const MeshPotential& potential, double cut)
      : mesh_(mesh), potential_(potential.values.real()), cut_(cut) {
    for (const Axis& axis : mesh.axes) kinetic_.push_back(axis.kinetic());
  }

  [[nodiscard]] const Matrix& kinetic(std::size_t axis) const { return kinetic_[axis]; }

  /// The states below the cut on the first `axes` axes, starting from this point of the mesh.
  [[nodiscard]] Block block(std::size_t axes, Index first) const {
    const Index size = mesh_.stride(axes);
    const auto values = potential_.segment(first, size);
    if (values.minCoeff() > cut_) return {Vector(0), Matrix(size, 0)};
    if (axes == 1) return below_cut(kinetic_[0] + Matrix(values.asDiagonal()));
    std::vector<Block> parts;
    for (Index start = 0; start < size; start += mesh_.stride(axes - 1))
      parts.push_back(block(axes - 1, first + start));
    if (total_states(parts) == 0) return {Vector(0), Matrix(size, 0)};
    if (total_states(parts) > max_real_basis / 2) throw std::length_error("contraction");
    const Block coupled = below_cut(couple(parts, kinetic_[axes - 1]));
    return {coupled.values, expand(take_bases(parts), coupled.vectors)};
  }

 private:
  [[nodiscard]] Block below_cut(Matrix hamiltonian) const {
    return lowest_eigenpairs(std::move(hamiltonian), {.ceiling = cut_});
  }

  const Mesh& mesh_;
  Vector potential_;
  double cut_;
  std::vector<Matrix> kinetic_;
};

/// One block for each point of the last axis; none if they outgrow the limits.
std::vector<Block> outer_blocks(const Mesh& mesh, const Contraction& contraction, Index limit,
                                Executor& executor) {
  const std::size_t last = mesh.axes.size() - 1;
  const Index inner = mesh.stride(last);
  const Index count = mesh.axes[last].size;
  std::vector<Block> blocks(count);
  const Index wave = last == 2 ? 8 : count;
  for (Index first = 0; first < count; first += wave) {
    const auto fill = [&](std::size_t j, std::size_t) {
      blocks[first + j] = contraction.block(last, (first + static_cast<Index>(j)) * inner);
    };
    try {
      executor.for_each(std::min(wave, count - first), fill);
    } catch (const std::length_error&) {
      return {};
    }
    const Index states = total_states(blocks);
    if (states > limit || states * inner > max_stored_numbers) return {};
  }
  return blocks;
}

/// Im V between the states of the blocks.
Matrix imaginary_part(const std::vector<Matrix>& bases, const MeshPotential& potential, Index size) {
  Matrix matrix = Matrix::Zero(size, size);
  Index first = 0;
  Index point = 0;
  for (const Matrix& basis : bases) {
    const Vector values = potential.values.segment(point, basis.rows()).imag();
    matrix.block(first, first, basis.cols(), basis.cols()) = basis.transpose() * values.asDiagonal() * basis;
    first += basis.cols();
    point += basis.rows();
  }
  return matrix;
}

Index basis_limit(const System& system) {
  return system.traits().is_complex ? max_complex_basis : max_real_basis;
}

/// The wanted levels, and spare ones that keep near-degenerate levels apart.
Index block_size(const Spectrum::Request& request) {
  return std::max(request.levels, request.wells) + 1 + request.levels / 4;
}

}  // namespace

std::optional<Spectrum> Spectrum::solve(const Study& study, const Mesh& mesh, const Request& request) {
  const System& system = study.system;
  const Index longest = std::ranges::max(mesh.axes, {}, &Axis::size).size;
  if (longest > (mesh.axes.size() == 1 ? basis_limit(system) : max_axis_points) || mesh.size() > 1'000'000)
    return std::nullopt;
  const Index block = block_size(request);
  const bool suits_iteration = mesh.axes.size() > 1 && !system.traits().is_complex && request.span == 0.0 &&
                               block <= 32 && mesh.size() * block <= max_stored_numbers / 4 &&
                               mesh.size() >= 8 * block;
  Spectrum spectrum;
  spectrum.mesh_ = mesh;
  const double ceiling = (suits_iteration ? 3.0 : 30.0) * mesh.top_kinetic_energy() + request.cut;
  spectrum.potential_ = sample_potential(mesh, system, ceiling);
  if (!std::isfinite(spectrum.offset())) return std::nullopt;
  if (!(suits_iteration && spectrum.iterate(request)) && !spectrum.solve_densely(study, request))
    return std::nullopt;
  spectrum.rounding_ += 4e-16 * (mesh.top_kinetic_energy() + std::abs(spectrum.offset()));
  return spectrum;
}

bool Spectrum::iterate(const Request& request) {
  const Index block = block_size(request);
  Matrix start;
  if (const Spectrum* earlier = request.earlier; earlier != nullptr && earlier->bases_.empty())
    start = mesh_.interpolated(earlier->mesh_, earlier->real_vectors_);
  auto levels =
      iterate_levels(mesh_, potential_.values.real(), {request.levels, block, request.accuracy}, start);
  if (!levels) return false;
  energies_ = levels->values.head(request.levels);
  real_vectors_ = std::move(levels->vectors);
  iteration_error_ = request.accuracy;
  rounding_ = request.accuracy + 4e-15 * mesh_.top_kinetic_energy();
  operations_ = 2e4 * static_cast<double>(mesh_.size() * block);
  return true;
}

bool Spectrum::solve_densely(const Study& study, const Request& request) {
  const System& system = study.system;
  const bool is_complex = system.traits().is_complex;
  Matrix real;
  Matrix imaginary;
  if (is_integrated(system)) {
    const ComplexMatrix integrated = integrate_potential(mesh_.axes[0], system, potential_);
    real = mesh_.axes[0].kinetic() + integrated.real();
    if (is_complex) imaginary = integrated.imag();
  } else if (mesh_.axes.size() == 1) {
    real = mesh_.axes[0].kinetic();
    real.diagonal() += potential_.values.real();
    if (is_complex) imaginary = potential_.values.imag().asDiagonal();
  } else {
    cut_ = request.cut;
    const Contraction contraction(mesh_, potential_, cut_);
    std::vector<Block> blocks = outer_blocks(mesh_, contraction, basis_limit(system), study.executor);
    if (total_states(blocks) == 0) return false;
    real = couple(blocks, contraction.kinetic(mesh_.axes.size() - 1));
    bases_ = take_bases(blocks);
    if (is_complex) imaginary = imaginary_part(bases_, potential_, real.rows());
  }
  rounding_ = 4e-16 * real.diagonal().maxCoeff();
  operations_ = (is_complex ? 40.0 : 4.0) * std::pow(real.rows(), 3);
  if (real.rows() < request.levels || operations_ > request.most_operations) return false;
  const double span = std::min(request.span, cut_);
  if (!is_complex) {
    Eigensystem<double> levels = lowest_eigenpairs(std::move(real), {.count = request.levels, .span = span});
    energies_ = levels.values;
    real_vectors_ = std::move(levels.vectors);
    return true;
  }
  const Eigensystem<Complex> levels = diagonalise(ComplexMatrix(real + Complex(0.0, 1.0) * imaginary));
  // One more than asked, since the last may be one of a conjugate pair.
  const Index count = std::max(std::min(request.levels + 1, real.rows()),
                               (levels.values.real().array() < levels.values[0].real() + span).count());
  energies_ = levels.values.head(count);
  complex_vectors_ = levels.vectors.leftCols(count);
  for (auto state : complex_vectors_.colwise()) state /= std::sqrt(state.array().square().sum());
  return true;
}

Profiles Spectrum::profiles(const Study& study, bool keeps_ripples) const {
  const auto of = [&]<class Scalar>(const Eigen::MatrixX<Scalar>& vectors) {
    const auto states = [&](Index first, Index count) {
      return expand<Scalar>(bases_, vectors.middleCols(first, count));
    };
    return profile<Scalar>(study, mesh_, potential_,
                           {energies_.size(), states, keeps_ripples, distance_to_cut()});
  };
  return complex_vectors_.size() > 0 ? of(complex_vectors_) : of(real_vectors_);
}

ComplexVector Spectrum::kinetic_energies(const System& system, const Profiles& profiles) const {
  if (!is_integrated(system)) return energies_ - profiles.potential_energy;
  // The mean of V over the points is not the one that the levels hold.
  const ComplexMatrix states = complex_vectors_.size() > 0 ? complex_vectors_ : real_vectors_.cast<Complex>();
  return (ComplexMatrix(mesh_.axes[0].kinetic()) * states).cwiseProduct(states).colwise().sum();
}

Presence Spectrum::presence(const Vector& weights) const {
  Matrix sum;
  if (complex_vectors_.size() > 0) {
    const ComplexMatrix states = complex_vectors_.leftCols(weights.size()).colwise().normalized();
    sum = (states.real() + states.imag()) * weights.cwiseSqrt();
  } else {
    sum = real_vectors_.leftCols(weights.size()) * weights.cwiseSqrt();
  }
  return {expand<double>(bases_, sum), potential_.offset, potential_.ceiling};
}

Matrix Spectrum::real_states() const {
  return expand<double>(bases_, real_vectors_.leftCols(energies_.size()));
}

}  // namespace pathsum
