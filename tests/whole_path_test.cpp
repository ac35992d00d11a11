#include "generator/sampler.hpp"
#include "path/population.hpp"
#include "sample/audit.hpp"
#include "stats/weights.hpp"
#include "study_support.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

constexpr std::size_t width = column_block;
constexpr Index slices = 12;
constexpr double beta = 1.5;
const Problem coupled{.potential = "0.5*x^2 + y^2 + 0.3*x*y + 0.2*x^4 + cos(x + y)", .mass = {1.0, 2.0}};
const Ends ends{Vector{{0.3, -0.2}}, Vector{{-0.5, 0.8}}, beta};

Buffer<float> random_paths(const Action& action, double size) {
  Buffer<float> positions = support::normal_buffer<float>(2, (slices + 1) * width, 1, size);
  for (std::size_t m = 0; m < 2 && action.boundary().is_closed(); ++m)
    std::copy_n(positions[m], width, positions[m] + slices * width);
  return positions;
}

/// On so short a time, the rule's term in |grad U|^2 is far below the tolerance here.
void expect_gradient_of_the_excess(const Problem& problem, const Boundary& boundary, double size) {
  const support::Surveyed surveyed(problem, beta);
  Reference reference = surveyed.guide.reference;
  reference.frequencies.setConstant(0.5);
  const Action action(surveyed.study.system, reference, boundary, slices);
  Action::Workspace work(action, width);
  const Buffer<float> positions = random_paths(action, size);
  Buffer<float> gradient(2, positions.columns());
  action.excess(positions, work, gradient);
  for (const auto& [m, k] : {std::pair<std::size_t, std::size_t>(0, 0), {1, 1}, {0, 5}, {1, slices - 1}}) {
    const bool is_joint = boundary.is_closed() && k == 0;
    const auto value_after = [&, m = m, k = k](float move) {
      Buffer<float> moved(2, positions.columns());
      moved.copy_from(positions);
      for (std::size_t c = 0; c < width; ++c) {
        moved[m][k * width + c] += move;
        if (is_joint) moved[m][slices * width + c] += move;
      }
      Buffer<float> unused(2, positions.columns());
      Eigen::ArrayXd value;
      action.excess(moved, work, unused, &value);
      return value;
    };
    constexpr float step = 1.0F / 4096.0F;
    const Eigen::ArrayXd difference = (value_after(step) - value_after(-step)) / (2.0 * step);
    std::size_t wrong = 0;
    for (std::size_t c = 0; c < width; ++c) {
      const double slope = gradient[m][k * width + c] + (is_joint ? gradient[m][slices * width + c] : 0.0F);
      wrong += std::abs(slope - difference[static_cast<Index>(c)]) > 0.01 * std::abs(slope) + 3e-4 ? 1 : 0;
    }
    EXPECT_LE(wrong, 1U) << "one difference may straddle a wall's margin; slice " << k;
  }
}

TEST(Action, HasTheGradientOfItsExcess) {
  support::for_each_target([] {
    expect_gradient_of_the_excess(coupled, Boundary::trace(0.1), 0.5);
    expect_gradient_of_the_excess(coupled, Boundary::pinned({ends.from, ends.to, 0.1}), 0.5);
  });
}

TEST(Action, HasTheGradientOfItsWalls) {
  support::for_each_target([] {
    expect_gradient_of_the_excess({.potential = "0.001*x^2 + 0.002*y^2", .domain = {{-0.6, 0.6}}},
                                  Boundary::trace(beta), 0.3);
  });
}

TEST(Bridge, DrawsThePathsOfAnOscillator) {
  constexpr double w = 1.7;
  const Bridge bridge(Vector::Constant(1, w), beta, slices, true);
  double with_start = square(bridge.width(0, 0));
  double variance = with_start;
  for (Index k = 1; k < slices; ++k) {
    const double a = bridge.from_previous(0, k);
    const double b = bridge.from_end(0, k);
    variance = square(a) * variance + 2.0 * a * b * with_start + square(b * bridge.width(0, 0)) +
               square(bridge.width(0, k));
    with_start = a * with_start + b * square(bridge.width(0, 0));
    const double time = beta * static_cast<double>(k) / slices;
    EXPECT_NEAR(variance, oscillator::thermal_variance(w, beta), 1e-6);
    EXPECT_NEAR(with_start, std::cosh(w * (0.5 * beta - time)) / (2.0 * w * std::sinh(0.5 * w * beta)), 1e-6);
  }
}

TEST(PathTile, ReslicedFreePathsAreFreePaths) {
  constexpr std::size_t many = 8192;
  const PathTile straight(Vector::Zero(1), 1, many);
  const PathTile paths = straight.resliced(3, beta, {1}).resliced(8, beta, {2});
  for (Index k = 0; k <= paths.slices; ++k) {
    const double share = static_cast<double>(k) / 8.0;
    const double variance = Eigen::Map<const Eigen::ArrayXf>(paths.slice(k)[0], many).square().mean();
    EXPECT_NEAR(variance, beta * share * (1.0 - share), 0.06 * variance) << k;
  }
}

TEST(Population, GivesTheIntegralOnEveryInstructionSet) {
  const support::Surveyed surveyed(coupled, beta);
  const System& system = surveyed.study.system;
  const Vector from = ends.from.cwiseProduct(system.length);
  const Vector to = ends.to.cwiseProduct(system.length);
  const double log_kernel = support::exact_log_kernel(coupled, {{from[0], from[1]}, {to[0], to[1]}, beta});
  for (const auto& entry : {std::pair(Boundary::trace(beta), support::exact_log_z(coupled, beta)),
                            {Boundary::pinned(ends), log_kernel}}) {
    support::for_each_target([&] {
      const Action action(system, surveyed.guide.reference, entry.first, slices);
      Population population(action, {Vector{{0.5, -0.5}}, Vector::Constant(2, 0.4)}, 256, 2);
      const auto go_on = [](const Stage&) { return true; };
      const Schedule schedule = population.explore({}, go_on);
      EXPECT_GT(population.move({1}, schedule.back()), 0.5) << "a wrong force would be rejected";
      Eigen::ArrayXd ratios(16);
      for (Index tile = 0; tile < ratios.size(); ++tile) {
        population.anneal(RandomKey{2}.at_tile(tile), schedule, go_on);
        ratios[tile] = std::exp(log_mean(population.log_weights()) - entry.second);
      }
      const double error = std::sqrt((ratios - ratios.mean()).square().mean() / 15.0);
      EXPECT_NEAR(ratios.mean(), 1.0, 4.0 * error + 1e-3);
      EXPECT_LT(error, 0.04);
    });
  }
}

/// Far from where training would leave it, so that every term of the step matters.
Proposal bent_proposal(const ProposalShape& shape, const Guide& guide, const Boundary& boundary) {
  Proposal proposal(shape, guide,
                    boundary.is_closed() ? std::optional(StartDensity(guide, beta, 0.01)) : std::nullopt, {});
  const std::vector<float> noise = normals({.stream = 9}, proposal.parameters.size());
  for (std::size_t p = 0; p < noise.size(); ++p) proposal.parameters[p] += 0.15F * noise[p];
  return proposal;
}

TEST(Sampler, FollowsItsOwnPathsToTheSameWeightsAndDerivatives) {
  const support::Surveyed surveyed(coupled, beta);
  for (const NetworkKind kind :
       {NetworkKind::automatic, NetworkKind::mlp, NetworkKind::lstm, NetworkKind::feynmann}) {
    for (const Boundary& boundary : {Boundary::trace(beta), Boundary::pinned(ends), Boundary::given(beta)}) {
      const Lattice lattice(surveyed.study.system, surveyed.guide, boundary, slices);
      const Proposal proposal = bent_proposal(proposal_shape(kind, {}, 2), surveyed.guide, boundary);
      support::for_each_target([&] {
        Sampler sampler({.system = &surveyed.study.system,
                         .guide = &surveyed.guide,
                         .lattice = &lattice,
                         .proposal = &proposal,
                         .ends = &ends});
        PathTile paths;
        TrainingRecord drawn;
        TrainingRecord followed;
        sampler.run({.key = {3}, .record = &drawn}, paths);
        sampler.run({.key = {3}, .followed = &paths, .record = &followed});
        for (std::size_t c = 0; c < width; ++c)
          ASSERT_NEAR(followed.log_weights[0][c], drawn.log_weights[0][c],
                      2e-3 + 1e-4 * std::abs(drawn.log_weights[0][c]))
              << name_of(kind);
        const Eigen::Map<const Eigen::VectorXf> derivatives(drawn.derivatives.data(),
                                                            static_cast<Index>(drawn.derivatives.size()));
        EXPECT_TRUE(derivatives.isApprox(
            Eigen::Map<const Eigen::VectorXf>(followed.derivatives.data(), derivatives.size()), 2e-3F));
      });
    }
  }
}

TEST(Sampler, AWeightTimesItsDensityIsTheActionOfWholePaths) {
  const support::Surveyed surveyed(coupled, beta);
  const System& system = surveyed.study.system;
  for (const Boundary& boundary : {Boundary::trace(beta), Boundary::pinned(ends), Boundary::given(beta)}) {
    const Action action(system, surveyed.guide.reference,
                        boundary.is_closed() ? boundary : Boundary::pinned(ends), slices);
    Population population(action, {Vector::Zero(2), Vector::Ones(2)}, width, 1);
    population.explore({}, [](const Stage&) { return true; });
    const Lattice lattice(system, surveyed.guide, boundary, slices);
    const Proposal proposal =
        bent_proposal(proposal_shape(NetworkKind::automatic, {}, 2), surveyed.guide, boundary);
    for (const Proposal* learned : {&proposal, static_cast<const Proposal*>(nullptr)}) {
      Sampler sampler({.system = &system,
                       .guide = &surveyed.guide,
                       .lattice = &lattice,
                       .proposal = learned,
                       .ends = &ends});
      sampler.run({.extras = {.density = true}, .followed = &population.paths()});
      EXPECT_LT(
          (sampler.absolute_log_weights() + sampler.log_densities() + population.actions()).abs().maxCoeff(),
          1e-4);
    }
  }
}

TEST(Audit, MeasuresTheWellThatAGeneratorLacksAndPassesOneThatLacksNothing) {
  const auto missed = [](const Problem& problem) {
    support::Surveyed surveyed(problem, 2.0);
    const Guide guide = guide_over_wells(surveyed.study.system, {surveyed.study.landscape.wells[0]}, 2.0);
    const Lattice lattice(surveyed.study.system, guide, Boundary::trace(2.0), 16);
    const AnnealedPaths witnesses =
        PathAnnealing(surveyed.study, guide, lattice.boundary, 16).from_cover({8192.0, HUGE_VAL}, {});
    return audit({{{.system = &surveyed.study.system, .guide = &guide, .lattice = &lattice}, 1e5}}, witnesses,
                 surveyed.executor, {1})
        .missed;
  };
  EXPECT_NEAR(missed({"min(0.5*x^2, 0.5*(x - 12)^2 + 1)"}), std::exp(-2.0), 0.03);
  EXPECT_LT(missed({"0.5*x^2 + 0.1*x^4"}), 1e-4);
}

}  // namespace
}  // namespace pathsum
