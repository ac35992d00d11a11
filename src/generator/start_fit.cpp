#include "generator/start_fit.hpp"

#include "generator/least_squares.hpp"

namespace pathsum {
namespace {

constexpr int steps = 8;
/// A parameter has to be worth this many points of likelihood to move by one, which keeps it from fitting
/// their noise.
constexpr double prior_points = 30.0;
constexpr double radius = 1.5;
constexpr std::size_t most_jacobian_entries = 16'000'000;

}  // namespace

double fit_start(Proposal& proposal, const Guide& guide, Executor& executor) {
  const StartDensity& density = proposal.start.value();
  const std::size_t each = proposal.start_parameters.each;
  const auto d = static_cast<std::size_t>(guide.sample.rows());
  const std::size_t count = std::min<std::size_t>(guide.sample.cols(), most_jacobian_entries / (d * each)) /
                            column_block * column_block;
  if (count == 0) return 0.0;
  const auto lanes = static_cast<Index>(count);
  const Matrix local = guide.reference.to_local(guide.sample.colwise() - guide.reference.centre);
  Buffer<float> points(d, count);
  Buffer<float> scores(d * each, count);
  const Eigen::VectorXf ones = Eigen::VectorXf::Ones(lanes);
  Eigen::Map<Eigen::VectorXf> parameters(proposal.parameters.data() + proposal.start_parameters.offset,
                                         static_cast<Index>(d * each));
  Eigen::VectorXf best = parameters;
  Eigen::VectorXf move = Eigen::VectorXf::Zero(parameters.size());
  double least_surprise = HUGE_VAL;
  for (int step = 0; step <= steps; ++step) {
    for (Index p = 0; p < lanes; ++p) {
      for (std::size_t i = 0; i < d; ++i)
        points[i][p] = static_cast<float>(local(static_cast<Index>(i), p * local.cols() / lanes));
    }
    scores.fill(0.0F);
    Eigen::VectorXf surprises = Eigen::VectorXf::Zero(lanes);
    density.draw(parameters.data(), nullptr, points, surprises.data(), {scores.data(), count});
    if (surprises.mean() < least_surprise) {
      least_surprise = surprises.mean();
      best = parameters;
      // Fisher's scoring: the step is the regression of 1 on the derivatives of ln density, coordinate by
      // coordinate.
      executor.for_each(d, [&](std::size_t i, std::size_t) {
        const JacobianBlock block(scores.view().from_row(i * each), each, count, nullptr);
        move.segment(static_cast<Index>(i * each), static_cast<Index>(each)) =
            block.fit(ones.data(), prior_points / static_cast<double>(count), radius).step.cast<float>();
      });
    } else {
      move *= 0.3F;
    }
    parameters = best + move;
  }
  parameters = best;
  return static_cast<double>(steps * d * count * each * (each + 40));
}

}  // namespace pathsum
