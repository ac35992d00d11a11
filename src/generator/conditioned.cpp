#include "generator/conditioned.hpp"

#include <algorithm>

#include "exec/carried_results.hpp"
#include "generator/gpu.hpp"
#include "generator/measurement.hpp"
#include "generator/slicing.hpp"
#include "potential/rays.hpp"
#include "stats/estimates.hpp"

namespace pathsum {
namespace {

constexpr std::size_t paths_per_pair = 16;
constexpr std::size_t first_tiles = 16;
constexpr double max_operations_per_point = 4e11;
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

/// Runs one point on the calling thread.
class PointEstimate {
 public:
  PointEstimate(const Study& study, const ConditionedGenerator& generator, const Ends& ends, double tolerance)
      : study_(study), generator_(generator), ends_(ends), tolerance_(tolerance) {}

  Result run(const RandomKey& key) {
    const std::optional<int>& fixed = study_.options.slices;
    Index slices = fixed ? multiple_of_four(std::max(*fixed, 8)) : generator_.slices_at(ends_.beta);
    for (std::uint64_t attempt = 0; !sample(slices, key.branch(attempt), !fixed && attempt < 8); ++attempt) {
      slices = more_slices(slices, found_.slicing, slicing_share * tolerance_);
    }
    const WeightedSums& total = tally_.total();
    Result result{.method = Method::generator};
    result.log_kernel =
        make_logarithm(found_.logarithm, study_.system.traits().is_complex, statistical(), systematic());
    result.paths = std::llround(total.paths);
    result.slices = static_cast<int>(slices);
    result.effective_fraction = square(total.moduli) / (total.squares * total.paths);
    if (!(result.log_kernel->error() <= tolerance_) || has_heavy_tail(tally_.total())) {
      result.status = Status::unreliable;
      result.warnings.emplace_back(
          "The saved generator's weights are too uneven here to meet the tolerance; loosen --tolerance, or "
          "train on a smaller range.");
    }
    return result;
  }

 private:
  /// Paths are independent, so their own scatter gives the error more precisely than the tiles'.
  [[nodiscard]] double statistical() const { return std::sqrt(variance_of(tally_.total())); }

  [[nodiscard]] double systematic() const {
    return std::hypot(
        found_.slicing.error,
        2e-7 * (10.0 + std::abs(found_.logarithm.real() + ends_.beta * generator_.guide.reference.energy)));
  }

  /// Returns false if the slices turn out to be too few.
  bool sample(Index slices, const RandomKey& key, bool may_refine) {
    const System& system = study_.system;
    const Lattice lattice(system, generator_.guide, Boundary::given, ends_.beta, slices);
    SamplerSetup setup{
        .system = &system,
        .guide = &generator_.guide,
        .lattice = &lattice,
        .proposal = &generator_.proposal,
        .width = tolerance_ < 3e-3 && system.dimensions() <= 4 ? 4 * column_block : column_block,
        .device = study_.options.device};
    setup.width = tile_width(setup, 0.5 / square(tolerance_));
    require_agreement(setup, &ends_);
    Sampler sampler(setup);
    const std::size_t width = setup.width;
    const Matrix starts = ends_.from.replicate(1, static_cast<Index>(width));
    const Matrix ends = ends_.to.replicate(1, static_cast<Index>(width));
    const double most =
        max_operations_per_point / (Sampler::operations(sampler.setup()) * static_cast<double>(width));
    tally_ = {};
    for (double wanted = first_tiles;;) {
      while (static_cast<double>(tally_.tiles()) < wanted) {
        sampler.run({.key = key.at_tile(tally_.tiles()), .starts = &starts, .ends = &ends});
        tally_.add(Measurement::basic_sums(sampler));
      }
      found_ = extrapolate_slices({&tally_}, 1, system);
      if (may_refine && found_.slicing.certain_error > slicing_share * tolerance_) return false;
      const double room = square(tolerance_) - square(std::min(systematic(), 0.8 * tolerance_));
      const double shortfall = square(statistical()) / std::min(room, square(loosest_statistical_error));
      const bool is_met = shortfall <= 1.0 && std::hypot(statistical(), systematic()) <= tolerance_ &&
                          !has_heavy_tail(tally_.total());
      if (is_met || !(wanted * std::max(shortfall, 1.0) < most)) return true;
      if (may_refine && shortfall < 0.1 && systematic() > tolerance_) return false;
      wanted *= shortfall > 1.0 ? std::clamp(1.05 * shortfall, 1.1, 4.0) : 2.0;
    }
  }

  const Study& study_;
  const ConditionedGenerator& generator_;
  const Ends& ends_;
  double tolerance_;
  Tally tally_;
  Extrapolated found_;
};

}  // namespace

double variance_of(const WeightedSums& total) {
  return std::max(total.squares / std::norm(total.sums[0]) - 1.0 / total.paths, 0.0);
}

bool has_heavy_tail(const WeightedSums& total) {
  return square(total.squares) < min_tail_count * total.fourths;
}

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
    const Lattice lattice(study.system, guide, Boundary::given, pairs[0].beta, slices_at(pairs[0].beta));
    Sampler(setup_on(lattice)).run({.key = key, .record = &record, .starts = &starts, .ends = &ends});
  };
  const double beta = 0.5 * (box.beta.low + box.beta.high);
  const Lattice typical(study.system, guide, Boundary::given, beta, slices_at(beta));
  const Ends across{box.low + 0.25 * (box.high - box.low), box.high - 0.25 * (box.high - box.low), beta};
  require_agreement(setup_on(typical), &across);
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

std::vector<Result> ConditionedGenerator::estimate(const Study& study, const std::vector<Ends>& points,
                                                   const std::vector<double>& relative_errors,
                                                   const RandomKey& key) const {
  std::vector<Result> results;
  while (results.size() < points.size()) {
    const std::size_t first = results.size();
    study.executor.report("sampling", static_cast<double>(first) / static_cast<double>(points.size()));
    // A stopped run still gives every point its first few paths.
    const std::optional<std::string>& stop = study.executor.stop_reason();
    const std::size_t count =
        std::min(points.size() - first, study.executor.breadth() * (relative_errors[first] < 3e-3 ? 2 : 32));
    const auto estimate_one = [&](std::size_t offset, std::size_t) {
      const std::size_t p = first + offset;
      Result result =
          PointEstimate(study, *this, points[p], stop ? 1.0 : relative_errors[p]).run(key.branch(p));
      if (stop) {
        result.status = Status::unreliable;
        result.warnings = {*stop};
      }
      return result;
    };
    std::ranges::move(study.executor.share<Result>(count, estimate_one), std::back_inserter(results));
  }
  return results;
}

}  // namespace pathsum
