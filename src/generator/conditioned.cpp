#include "generator/conditioned.hpp"

#include <algorithm>

#include "generator/gpu.hpp"
#include "landscape/rays.hpp"
#include "measure/slicing.hpp"

namespace pathsum {
namespace {

constexpr std::size_t paths_per_pair = 16;
constexpr double expected_estimates = 100.0;
constexpr double most_first_slices = 9000.0;

Guide guide_for(const Study& study, const TrainingBox& box) {
  const System& system = study.system;
  const double beta = 0.5 * (box.beta.low + box.beta.high);
  const Vector middle = 0.5 * (box.low + box.high);
  const Vector reach = (0.5 * (box.high - box.low)).array() + 2.0 * std::sqrt(box.beta.high);
  std::vector<Well> wells = study.landscape.relevant_wells(box.beta.low);
  std::erase_if(
      wells, [&](const Well& well) { return ((well.at - middle).cwiseAbs().array() > reach.array()).any(); });
  Guide guide;
  if (wells.empty() || wells[0].widths.maxCoeff() > reach.maxCoeff()) {
    const Vector widths = natural_widths(system, middle, HUGE_VAL).cwiseMin(0.5 * std::sqrt(beta));
    guide.reference = fit_reference(system, {middle, widths, beta, false, false});
    set_scales(guide, system, middle, beta);
  } else {
    guide = guide_over_wells(system, wells, beta);
    guide.wells.clear();
  }
  const Matrix axes = guide.reference.to_local(Matrix::Identity(middle.size(), middle.size()));
  guide.focus = guide.reference.to_local(middle - guide.reference.centre);
  guide.spread =
      guide.spread.cwiseMax((axes.cwiseAbs2() * (box.high - box.low).cwiseAbs2() / 16.0).cwiseSqrt());
  // At the rim of the box V may be far steeper than in its wells.
  const Matrix rim = system.hessian(middle + 0.35 * (box.high - box.low), 0.05 * (box.high - box.low));
  const Vector stiffness = (axes * rim * axes.transpose()).diagonal().cwiseAbs();
  guide.quickness = guide.quickness.cwiseMax(guide.quickness.cwiseProduct(stiffness.cwiseSqrt()).cwiseSqrt());
  return guide;
}

}  // namespace

Index ConditionedGenerator::slices_at(double beta) const {
  return multiple_of_four(std::clamp(beta / step, 16.0, 1e5));
}

std::vector<Ends> random_ends(const TrainingBox& box, std::size_t count, const RandomKey& key) {
  const Index d = box.low.size();
  const std::vector<float> fractions = uniforms(key, count * (2 * d + 1));
  const Matrix shares =
      Eigen::Map<const Eigen::MatrixXf>(fractions.data(), 2 * d + 1, static_cast<Index>(count))
          .cast<double>();
  std::vector<Ends> points;
  for (const auto& share : shares.colwise()) {
    points.push_back({box.low + share.head(d).cwiseProduct(box.high - box.low),
                      box.low + share.segment(d, d).cwiseProduct(box.high - box.low),
                      box.beta.low + share[2 * d] * (box.beta.high - box.beta.low)});
  }
  return points;
}

ConditionedGenerator ConditionedGenerator::start(const Study& study, const TrainingBox& box,
                                                 bool is_for_keeping) {
  const Guide guide = guide_for(study, box);
  const double step = 0.35 / guide.quickness.maxCoeff();
  if (box.beta.high > most_first_slices * step) {
    throw InputError(
        "The time, or beta, spans more than 500 periods of the potential, which is too long to train on; use "
        "the grid or the generator without a model.");
  }
  const NetworkKind kind = study.options.network;
  const auto d = static_cast<std::size_t>(study.system.dimensions());
  const bool is_ours = kind == NetworkKind::automatic || kind == NetworkKind::gaussian;
  ProposalShape shape =
      proposal_shape(is_ours ? (d <= 3 ? NetworkKind::mlp : NetworkKind::automatic) : kind, study.options, d);
  if (is_ours) {
    shape.network.width = is_for_keeping ? 16 : 12;
    shape.network.depth = is_for_keeping ? 2 : 1;
  }
  return {guide,
          Proposal(shape, guide, std::nullopt, RandomKey{study.options.seed}.branch(7)),
          step,
          {.samples = 2048}};
}

void ConditionedGenerator::improve(const Study& study, const TrainingBox& box, double tolerance,
                                   Device device, const std::function<void()>& after_iteration) {
  if (study.options.network == NetworkKind::gaussian) return;
  const auto setup_on = [&](const Lattice& lattice) {
    return SamplerSetup{.system = &study.system,
                        .guide = &guide,
                        .lattice = &lattice,
                        .proposal = &proposal,
                        .device = device};
  };
  const auto draw = [&](const RandomKey& key, std::size_t, TrainingRecord& record) {
    const std::vector<Ends> pairs = random_ends(box, column_block / paths_per_pair, key.branch(9));
    Matrix starts(box.low.size(), column_block);
    Matrix ends(box.low.size(), column_block);
    for (Index c = 0; c < starts.cols(); ++c) {
      starts.col(c) = pairs[c / paths_per_pair].from;
      ends.col(c) = pairs[c / paths_per_pair].to;
    }
    const Lattice lattice(study.system, guide, Boundary::given(pairs[0].beta), slices_at(pairs[0].beta));
    Sampler(setup_on(lattice)).run({.key = key, .record = &record, .starts = &starts, .ends = &ends});
  };
  const double beta = 0.5 * (box.beta.low + box.beta.high);
  const Lattice typical(study.system, guide, Boundary::given(beta), slices_at(beta));
  const Ends across{box.low + 0.25 * (box.high - box.low), box.high - 0.25 * (box.high - box.low), beta};
  SamplerSetup trial = setup_on(typical);
  trial.ends = &across;
  require_agreement(trial);
  const double per_path = Sampler::operations(setup_on(typical));
  const TrainingGoal goal{.worth = expected_estimates * per_path / square(tolerance),
                          .healthy_variance = 0.1 * static_cast<double>(box.low.size()),
                          .max_operations = 2e11 * std::sqrt(static_cast<double>(box.low.size()))};
  pathsum::train(proposal, {.draw = draw, .group = paths_per_pair, .operations_per_path = per_path}, goal,
                 RandomKey{study.options.seed}.branch(8), study.executor, training, after_iteration);
}

ConditionedGenerator ConditionedGenerator::train(const Study& study, const TrainingBox& box,
                                                 double tolerance) {
  ConditionedGenerator generator = start(study, box, false);
  generator.improve(study, box, tolerance, Device::cpu);
  return generator;
}

}  // namespace pathsum
