#include "nn/optimiser.hpp"

#include <algorithm>
#include <bit>

#include "linalg/lapack.hpp"
#include "nn/adam.hpp"
#include "nn/elementwise.hpp"

namespace pathsum {
namespace {

using Eigen::MatrixXf;

constexpr std::size_t parameters_per_task = 16384;
constexpr std::size_t longest_rotated_side = 300;
constexpr std::size_t steps_between_moments = 2;
constexpr std::size_t steps_between_bases = 64;
constexpr float moment_memory = 0.97F;

/// x = left x right, where an empty matrix stands for the identity.
template <class Left, class Right>
void transform(Eigen::Map<MatrixXf> x, const Left& left, const Right& right, MatrixXf& scratch) {
  if (left.size() > 0) {
    scratch.noalias() = left * x;
  } else {
    scratch = x;
  }
  if (right.size() > 0) {
    x.noalias() = scratch * right;
  } else {
    x = scratch;
  }
}

/// Replaces the basis with the eigenvectors of the moments, and returns the new one in terms of the old.
MatrixXf renew(MatrixXf& basis, const MatrixXf& moments) {
  if (basis.size() == 0) return {};
  if (!moments.allFinite()) return MatrixXf::Identity(basis.rows(), basis.cols());
  const MatrixXf renewed = diagonalise(Matrix(moments.cast<double>())).vectors.cast<float>();
  MatrixXf turn = basis.transpose() * renewed;
  basis = renewed;
  return turn;
}

}  // namespace

Optimiser::Optimiser(std::size_t size, std::span<const WeightMatrix> matrices)
    : size_(size), mean_(1, size), mean_square_(1, size), change_(1, size) {
  const auto side = [](std::size_t length) {
    const auto n = static_cast<Index>(length <= longest_rotated_side ? length : 0);
    return Side{MatrixXf::Zero(n, n), MatrixXf::Identity(n, n)};
  };
  for (const WeightMatrix& matrix : matrices)
    frames_.push_back({matrix, side(matrix.columns), side(matrix.rows)});
}

void Optimiser::step(float* parameters, Buffer<float>& gradients, float rate, Executor& executor) {
  ++steps_;
  if (frames_.empty()) {
    run_adam(parameters, gradients.view(), gradients.rows(), rate, executor);
    return;
  }
  float* const gradient = gradients[0];
  for (std::size_t share = 1; share < gradients.rows(); ++share) {
    add_each(ArraySum<float>{gradient, gradients[share], gradient, size_});
    std::fill_n(gradients[share], size_, 0.0F);
  }
  executor.for_each(frames_.size(), [&](std::size_t number, std::size_t /*worker*/) {
    Frame& frame = frames_[number];
    learn_bases(frame, gradient);
    transform(frame.in(gradient), frame.left.basis.transpose(), frame.right.basis, frame.scratch);
  });
  change_.fill(0.0F);
  run_adam(change_.data(), gradients.view(), 1, rate, executor);
  executor.for_each(frames_.size(), [&](std::size_t number, std::size_t /*worker*/) {
    Frame& frame = frames_[number];
    transform(frame.in(change_.data()), frame.left.basis, frame.right.basis.transpose(), frame.scratch);
  });
  add_each(ArraySum<float>{parameters, change_.data(), parameters, size_});
}

void Optimiser::learn_bases(Frame& frame, float* gradient) {
  if (steps_ % steps_between_moments != 0) return;
  const Eigen::Map<MatrixXf> g = frame.in(gradient);
  frame.left.moments *= moment_memory;
  frame.right.moments *= moment_memory;
  if (frame.left.moments.size() > 0) frame.left.moments.noalias() += g * g.transpose();
  if (frame.right.moments.size() > 0) frame.right.moments.noalias() += g.transpose() * g;

  // The bases change fastest at the start.
  if (steps_ % steps_between_bases != 0 && !std::has_single_bit(steps_)) return;
  const MatrixXf left = renew(frame.left.basis, frame.left.moments);
  const MatrixXf right = renew(frame.right.basis, frame.right.moments);
  transform(frame.in(mean_.data()), left.transpose(), right, frame.scratch);
  const MatrixXf left_shares = left.cwiseAbs2();
  const MatrixXf right_shares = right.cwiseAbs2();
  transform(frame.in(mean_square_.data()), left_shares.transpose(), right_shares, frame.scratch);
}

void Optimiser::run_adam(float* parameters, Rows<float> gradients, std::size_t shares, float rate,
                         Executor& executor) {
  const std::size_t tasks = std::max<std::size_t>(size_ / parameters_per_task, 1);
  const std::size_t stretch = round_up(size_ / tasks + 1, column_block);
  executor.for_each(tasks, [&](std::size_t task, std::size_t /*worker*/) {
    const std::size_t first = std::min(task * stretch, size_);
    descend({.parameters = parameters + first,
             .mean = mean_.data() + first,
             .mean_square = mean_square_.data() + first,
             .count = std::min(stretch, size_ - first),
             .gradients = gradients.from_column(first),
             .shares = shares,
             .rate = rate,
             .number = steps_});
  });
}

}  // namespace pathsum
