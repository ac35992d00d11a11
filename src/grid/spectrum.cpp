#include "grid/spectrum.hpp"

#include <algorithm>

#include "grid/iteration.hpp"
#include "linalg/low_levels.hpp"

namespace pathsum {
namespace {

// These keep a run under 500 MB and about ten seconds.
constexpr Index max_real_basis = 2600;
constexpr Index max_complex_basis = 1300;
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
  hamiltonian.array() *= kinetic(site, site).array();
  hamiltonian.diagonal() += energies;
  return hamiltonian;
}

/// Turns coefficients of the blocks' states into values on the mesh.
template <class Scalar>
Eigen::MatrixX<Scalar> expand(const std::vector<Matrix>& bases, const Eigen::MatrixX<Scalar>& coefficients) {
  if (bases.empty()) return coefficients;
  const Index inner = bases.front().rows();
  if (inner == 1 && coefficients.rows() == std::ssize(bases)) return coefficients;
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
    if (axes == 0) return {values, Matrix::Ones(1, 1)};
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
    const Block all = diagonalise(std::move(hamiltonian));
    const Index kept = (all.values.array() < cut_).count();
    return {all.values.head(kept), all.vectors.leftCols(kept)};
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
    if (last == 0) {
      for (Index j = 0; j < count; ++j) fill(j, 0);
    } else {
      try {
        executor.for_each(std::min(wave, count - first), fill);
      } catch (const std::length_error&) {
        return {};
      }
    }
    const Index states = total_states(blocks);
    if (states > limit || states * inner > max_stored_numbers) return {};
  }
  return blocks;
}

}  // namespace

std::optional<Spectrum> Spectrum::by_iteration(const Mesh& mesh, const System& system,
                                               const Request& request) {
  const Index block = std::max(request.levels, request.wells) + 1 + request.levels / 4;
  const bool suits = mesh.axes.size() > 1 && !system.traits().is_complex && request.levels > 0 && block <= 32;
  if (!suits || mesh.size() * block > max_stored_numbers / 4 || mesh.size() < 8 * block) return std::nullopt;
  const MeshPotential potential =
      sample_potential(mesh, system, 3.0 * mesh.top_kinetic_energy() + request.cut);
  if (!std::isfinite(potential.offset)) return std::nullopt;
  auto levels =
      iterate_levels(mesh, potential.values.real(), request.levels, block - request.levels, request.accuracy);
  if (!levels) return std::nullopt;
  Spectrum spectrum;
  spectrum.mesh_ = mesh;
  spectrum.energies_ = levels->values;
  spectrum.real_vectors_ = std::move(levels->vectors);
  spectrum.offset_ = potential.offset;
  spectrum.rounding_ =
      request.accuracy + 4e-15 * mesh.top_kinetic_energy() + 4e-16 * std::abs(potential.offset);
  spectrum.operations_ = 2e4 * static_cast<double>(mesh.size() * block);
  return spectrum;
}

std::optional<Spectrum> Spectrum::solve(const Mesh& mesh, const System& system, const Request& request,
                                        Executor& executor) {
  const bool is_complex = system.traits().is_complex;
  const Index limit = is_complex ? max_complex_basis : max_real_basis;
  const Index longest = std::ranges::max(mesh.axes, {}, &Axis::size).size;
  if (longest > (mesh.axes.size() == 1 ? limit : 400) || mesh.size() > 1'000'000) return std::nullopt;

  if (std::optional<Spectrum> iterated = by_iteration(mesh, system, request)) return iterated;

  const double ceiling = 30.0 * mesh.top_kinetic_energy() + request.cut;
  const MeshPotential potential = sample_potential(mesh, system, ceiling);
  if (!std::isfinite(potential.offset)) return std::nullopt;
  const Contraction contraction(mesh, potential, request.cut);
  std::vector<Block> blocks = outer_blocks(mesh, contraction, limit, executor);
  if (total_states(blocks) < std::max<Index>(request.levels, 1)) return std::nullopt;

  Spectrum spectrum;
  spectrum.mesh_ = mesh;
  spectrum.offset_ = potential.offset;
  Matrix real = couple(blocks, contraction.kinetic(mesh.axes.size() - 1));
  spectrum.bases_ = take_bases(blocks);
  Matrix imaginary = Matrix::Zero(is_complex ? real.rows() : 0, is_complex ? real.rows() : 0);
  if (mesh.axes.size() == 1 && !system.traits().is_smooth) {
    const ComplexMatrix integrated = integrate_potential(mesh.axes[0], system, potential.offset, ceiling);
    real = contraction.kinetic(0) + integrated.real();
    if (is_complex) imaginary = integrated.imag();
  } else if (is_complex) {
    Index first = 0;
    Index point = 0;
    for (const Matrix& basis : spectrum.bases_) {
      const Vector values = potential.values.segment(point, basis.rows()).imag();
      imaginary.block(first, first, basis.cols(), basis.cols()) =
          basis.transpose() * values.asDiagonal() * basis;
      first += basis.cols();
      point += basis.rows();
    }
  }
  spectrum.rounding_ =
      4e-16 * (real.diagonal().maxCoeff() + mesh.top_kinetic_energy() + std::abs(potential.offset));

  spectrum.operations_ = 4.0 * std::pow(real.rows(), 3);
  if (is_complex) {
    Eigensystem<Complex> levels = diagonalise(ComplexMatrix(real + Complex(0.0, 1.0) * imaginary));
    for (auto state : levels.vectors.colwise()) state /= std::sqrt(state.array().square().sum());
    spectrum.energies_ = std::move(levels.values);
    spectrum.complex_vectors_ = std::move(levels.vectors);
  } else {
    const Index wanted = request.levels > 0 ? request.levels : real.rows();
    Eigensystem<double> levels = lowest_eigenpairs(std::move(real), {.count = wanted});
    spectrum.energies_ = levels.values;
    spectrum.real_vectors_ = std::move(levels.vectors);
  }
  return spectrum;
}

template <class Scalar>
Spectrum::Mixture Spectrum::mix(const Eigen::MatrixX<Scalar>& vectors,
                                const Eigen::VectorX<Scalar>& weights) const {
  Index count = weights.size();
  while (count > 1 && std::abs(weights[count - 1]) < 1e-17) --count;
  Mixture mixture{.diagonal = ComplexVector::Zero(mesh_.size())};
  const Index chunk = std::max<Index>(1, 2'000'000 / mesh_.size());
  for (Index first = 0; first < count; first += chunk) {
    const Index size = std::min(chunk, count - first);
    const Eigen::MatrixX<Scalar> states = expand<Scalar>(
        bases_, vectors.middleCols(first, size) * weights.segment(first, size).cwiseSqrt().asDiagonal());
    mixture.diagonal += states.array().square().rowwise().sum().matrix();
    add_reduced_matrices(mesh_, states, mixture.reduced);
  }
  for (std::size_t a = 0; a < mesh_.axes.size(); ++a) {
    mixture.kinetic_energy += (mixture.reduced[a].array() * mesh_.axes[a].kinetic().array()).sum();
  }
  return mixture;
}

Spectrum::Mixture Spectrum::mixture(const ComplexVector& weights) const {
  if (complex_vectors_.size() > 0) return mix<Complex>(complex_vectors_, weights);
  return mix<double>(real_vectors_, weights.real());
}

}  // namespace pathsum
