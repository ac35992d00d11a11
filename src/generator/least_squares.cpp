#include "generator/least_squares.hpp"

#include <algorithm>

#include "linalg/lapack.hpp"

namespace pathsum {

JacobianBlock::JacobianBlock(Rows<const float> rows, std::size_t count, std::size_t samples,
                             Executor* executor)
    : rows_(rows),
      samples_(samples),
      gram_(Matrix::Zero(static_cast<Index>(count), static_cast<Index>(count))) {
  constexpr std::size_t strip = 16;
  constexpr std::size_t chunk = 1024;  // keeps a strip in the first-level cache
  const std::size_t strips = (count + strip - 1) / strip;
  // Two long strips alternate with two short ones, so that threads and ranks get even shares.
  const auto top_of = [&](std::size_t number) {
    const bool is_short = (number % 2 == 0) == (number / 2 % 2 == 0);
    return strip * (is_short ? number / 2 : strips - 1 - number / 2);
  };
  const auto sum_strip = [&](std::size_t number, std::size_t) {
    const std::size_t top = top_of(number);
    const std::size_t height = std::min(strip, count - top);
    Eigen::MatrixXf sums =
        Eigen::MatrixXf::Zero(static_cast<Index>(height), static_cast<Index>(top + height));
    for (std::size_t first = 0; first < samples; first += chunk) {
      const Rows<const float> part = rows.from_column(first);
      accumulate(OuterProduct<float>{
          part, top + height, part.from_row(top), height, std::min(chunk, samples - first), {sums.data()}});
    }
    return sums;
  };
  std::vector<Eigen::MatrixXf> sums;
  if (executor != nullptr) sums = executor->share<Eigen::MatrixXf>(strips, sum_strip);
  for (std::size_t number = 0; number < strips; ++number) {
    if (executor == nullptr) sums.push_back(sum_strip(number, 0));
    gram_.block(static_cast<Index>(top_of(number)), 0, sums[number].rows(), sums[number].cols()) =
        sums[number].cast<double>() / static_cast<double>(samples);
  }
}

JacobianBlock::Fit JacobianBlock::fit(const float* residuals, double ridge, double radius) const {
  Eigen::VectorXf sums = Eigen::VectorXf::Zero(gram_.rows());
  accumulate(OuterProduct<float>{
      rows_, static_cast<std::size_t>(gram_.rows()), {residuals, 0}, 1, samples_, {sums.data()}});
  const Vector pull = sums.cast<double>() / static_cast<double>(samples_);
  for (int attempt = 0; attempt < 30 && pull.allFinite() && gram_.allFinite(); ++attempt) {
    Matrix damped = gram_;
    damped.diagonal().array() += ridge + 1e-5 * gram_.diagonal().array();
    const std::optional<Matrix> factor = cholesky(std::move(damped));
    const Vector step = factor ? Vector(cholesky_solve(*factor, pull)) : Vector::Constant(1, HUGE_VAL);
    if (step.norm() <= radius) {
      const double freedom = (1.0 - ridge / factor->diagonal().array().square()).max(0.0).sum();
      return {step, step.dot(pull), freedom};
    }
    ridge *= std::clamp(2.0 * square(step.norm() / radius), 3.0, 100.0);
  }
  return {Vector::Zero(gram_.rows())};
}

void JacobianBlock::subtract(const Vector& step, float* residuals) const {
  const Eigen::VectorXf negated = -step.cast<float>();
  multiply(DenseProduct<float>{{negated.data(), 1, static_cast<std::size_t>(step.size())},
                               rows_,
                               {residuals, 0},
                               samples_,
                               nullptr,
                               true});
}

}  // namespace pathsum
