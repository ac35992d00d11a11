// An error bar is one standard deviation. Over many seeds, these fail on a padded one as on a small one.
#include <map>

#include "sample/joined_sources.hpp"
#include "study_support.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

using support::exact_log_kernel;
using support::exact_log_z;
using support::exact_thermo;
using support::is_ok;

/// The misses of each field, in error bars.
class Scores {
 public:
  void add(const std::string& field, const Estimate& estimate, double truth) {
    misses_[field].push_back((estimate.value - truth) / estimate.error());
  }

  /// Of 24 normal numbers, the root mean square is outside these bounds once in 300 times. A bar that holds a
  /// systematic error, which is the same for every seed, may be up to twice the scatter.
  void expect_calibrated(double least = 0.45) const {
    for (const auto& [field, misses] : misses_) {
      const Eigen::Map<const Eigen::ArrayXd> scores(misses.data(), std::ssize(misses));
      EXPECT_THAT(std::sqrt(scores.square().mean()), testing::AllOf(testing::Gt(least), testing::Lt(1.45)))
          << field;
      EXPECT_LT(scores.abs().maxCoeff(), 4.5) << field;
    }
  }

 private:
  std::map<std::string, std::vector<double>> misses_;
};

constexpr std::uint64_t seeds = 24;

/// `problem` is `copies` of `one`.
Scores thermal_scores(const Problem& problem, const Problem& one, double copies, double beta,
                      Options options) {
  const Result exact = exact_thermo(one, beta, options.observables);
  options.method = Method::generator;
  Scores scores;
  for (options.seed = 1; options.seed <= seeds; ++options.seed) {
    const Result result = thermo(problem, {beta}, options)[0];
    EXPECT_TRUE(is_ok(result));
    for (const auto& [name, field] : {std::pair("ln Z", &Result::log_z),
                                      {"energy", &Result::energy},
                                      {"kinetic energy", &Result::kinetic_energy},
                                      {"entropy", &Result::entropy},
                                      {"heat capacity", &Result::heat_capacity}})
      scores.add(name, (result.*field).value(), copies * (exact.*field)->value);
    for (std::size_t o = 0; o < exact.observables.size(); ++o)
      scores.add(options.observables[o], result.observables.at(o).mean, exact.observables[o].mean.value);
  }
  return scores;
}

TEST(Calibration, OfEveryFieldInADoubleWell) {
  thermal_scores({"x^4 - x^2 + 0.2*x"}, {"x^4 - x^2 + 0.2*x"}, 1, 2.0,
                 {.tolerance = 0.003, .observables = {"x", "x^2"}})
      .expect_calibrated();
}

TEST(Calibration, OfEveryFieldInManyCoordinates) {
  thermal_scores({"sum(k, 1, 24, 0.5*x[k]^2 + 0.3*x[k]^4)"}, {"0.5*x^2 + 0.3*x^4"}, 24, 1.0,
                 {.observables = {"x1^2"}})
      .expect_calibrated();
}

TEST(Calibration, OfResampledRuns) {
  const Problem problem{"sum(k, 1, 4, x[k]^4)"};
  Options options{.tolerance = 0.05, .network = NetworkKind::gaussian, .observables = {"x1^2"}};
  EXPECT_FALSE(thermo(problem, {12.0}, options)[0].variational_bound) << "only whole paths give one";
  thermal_scores(problem, {"x^4"}, 4, 12.0, options).expect_calibrated();
}

TEST(Calibration, OfAKernelOverABarrier) {
  const Problem problem{"0.5*(x^2 - 2)^2"};
  const KernelPoint point{{-1.4}, {1.0}, 2.5};
  const double truth = exact_log_kernel(problem, point);
  Scores scores;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed)
    scores.add("ln K",
               kernel(problem, {point}, {.method = Method::generator, .tolerance = 0.003, .seed = seed})[0]
                   .log_kernel.value(),
               truth);
  scores.expect_calibrated();
}

TEST(Calibration, OfAGroundState) {
  const double truth = 4.0 * support::exact_ground_energy({"x^4"});
  Scores scores;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed)
    scores.add("energy", ground({"sum(k, 1, 4, x[k]^4)"}, {.seed = seed})[0].energy.value(), truth);
  scores.expect_calibrated();
}

TEST(Calibration, OfADensitysCellsTheEmptyOnesIncluded) {
  const double deviation = std::sqrt(oscillator::thermal_variance(1.0, 2.0));
  Scores bulk;
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    const Density density =
        thermo({"0.5*x^2"}, {2.0}, {.method = Method::generator, .seed = seed})[0].density.at(0);
    const double half = 0.5 * (density.x[1] - density.x[0]);
    const auto below = [&](double x) { return 0.5 * std::erfc(-x / deviation / std::numbers::sqrt2); };
    for (std::size_t cell = 0; cell < density.x.size(); ++cell) {
      const double truth = (below(density.x[cell] + half) - below(density.x[cell] - half)) / (2.0 * half);
      EXPECT_LT(std::abs(density.value[cell] - truth), 4.5 * density.error[cell]) << density.x[cell];
      if (truth > 1e-3) bulk.add("density", {density.value[cell], std::nullopt, density.error[cell]}, truth);
    }
  }
  bulk.expect_calibrated(0.8);
}

/// With a bare harmonic bridge as the generator, whose own weights would have no variance.
Scores annealed_scores(const Problem& problem, double beta, bool is_joined) {
  support::Surveyed surveyed(problem, beta);
  const Study& study = surveyed.study;
  const Result exact = exact_thermo(problem, beta);
  const Boundary boundary = Boundary::trace(beta);
  const Lattice lattice(study.system, surveyed.guide, boundary, 32);
  const SamplerSetup setup{.system = &study.system, .guide = &surveyed.guide, .lattice = &lattice};
  const auto annealer = std::make_shared<Annealer>(study, setup, boundary, -HUGE_VAL, RandomKey{});
  EXPECT_TRUE(annealer->is_sound());
  const std::size_t workers = study.executor.workers();
  Scores scores;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    Sources sources;
    sources.push_back(std::make_unique<AnnealedSource>(annealer, setup, workers));
    if (is_joined)
      sources = joined_sources({{setup}, {1.0}, 0.3, annealer->log_integral()}, annealer, workers);
    const std::vector<double> paths(sources.size());
    const Question question{.boundary = boundary, .tolerance = is_joined ? 0.02 : 0.03, .wants_energy = true};
    Controller controller(study, std::move(sources),
                          Measurement(study, question, frame_for(study.system, {&surveyed.guide}, beta)),
                          {.slices = lattice.slices}, {seed});
    controller.draw_at_least(32, paths);
    EXPECT_EQ(controller.run(), Controller::Outcome::met);
    const Result result = controller.conclude();
    scores.add("ln Z", result.log_z.value(), exact.log_z->value);
    scores.add("energy", result.energy.value(), exact.energy->value);
  }
  return scores;
}

TEST(Calibration, OfAnnealedPathsAlone) {
  annealed_scores({"0.5*(x^2 - 2)^2 + 0.3*x"}, 2.0, false).expect_calibrated();
}

TEST(Calibration, OfAnnealedPathsJoinedWithAGenerator) {
  annealed_scores({"-5*exp(-x^2) + 0.02*x^2"}, 1.0, true).expect_calibrated();
}

TEST(Calibration, OfJoinedPathsBetweenWalls) {
  annealed_scores({.potential = "2*x", .domain = {{0.0, 3.0}}}, 0.4, true).expect_calibrated();
}

}  // namespace
}  // namespace pathsum
