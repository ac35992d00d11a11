#include "generator/stratum.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "generator/start_fit.hpp"
#include "measure/slicing.hpp"

namespace pathsum {
namespace {

/// A closed path looks the same everywhere away from its ends, so a short one trains a long one.
constexpr Index longest_training_path = 96;
/// Above this variance of the log weight, resampling along the path pays.
constexpr double resampling_variance = 1.2;
/// Above this, even poor resampling is better than none.
constexpr double hopeless_variance = 4.0;
constexpr double paths_that_training_costs = 2e4;
constexpr double paths_that_a_network_costs = 5e5;
/// Training that need not pay: a fifth of a second on two cores at first, and less after a change of slices.
constexpr double first_free_operations = 2.5e10;
constexpr double later_free_operations = 6e9;
constexpr std::size_t max_tile_entries = std::size_t{1} << 17;

std::size_t plain_width(const System& system) {
  const std::size_t for_cache = system.dimensions() <= 2 ? 256 : (system.dimensions() <= 6 ? 128 : 64);
  return std::clamp<std::size_t>(round_up(system.traits().preferred_batch, column_block), for_cache, 512);
}

Index segment_length(Index slices, double variance) {
  return static_cast<Index>(std::clamp(0.3 * static_cast<double>(slices) / variance, 4.0, 24.0));
}

}  // namespace

Stratum::Stratum(const Study& study, const Question& question, const Guide& guide, const RandomKey& key,
                 const Strata* strata, std::size_t number)
    : study_(study),
      question_(question),
      guide_(guide),
      key_(key),
      setup_{.system = &study.system,
             .guide = &guide,
             .strata = strata,
             .stratum = number,
             .device = study.options.device,
             .executor = &study.executor} {}

void Stratum::inherit(const Proposal& earlier) { inheritance_ = &earlier; }

bool Stratum::try_bridge_alone() {
  constexpr std::size_t pilot_paths = 512;
  const Index slices =
      question_.boundary.is_pinned() ? lattice_->slices : std::min(lattice_->slices, longest_training_path);
  const double share = static_cast<double>(slices) / static_cast<double>(lattice_->slices);
  std::optional<Lattice> shorter;
  if (share < 1.0)
    shorter.emplace(study_.system, guide_, Boundary::trace(share * question_.boundary.beta), slices);
  SamplerSetup setup = setup_;
  setup.lattice = shorter ? &*shorter : &*lattice_;
  setup.width = std::bit_floor(setup.width);
  SamplerPool pool(setup, study_.executor.workers());
  Eigen::ArrayXd log_weights(pilot_paths);
  study_.executor.for_each(pilot_paths / setup.width, [&](std::size_t tile, std::size_t worker) {
    pool[worker].run({.key = key_.branch(0).at_tile(tile)});
    std::copy_n(pool[worker].log_weights(), setup.width, log_weights.data() + tile * setup.width);
  });
  const double top = log_weights.maxCoeff();
  log_weights = top == -HUGE_VAL ? Eigen::ArrayXd::LinSpaced(pilot_paths, -1e3, 0.0).eval()
                                 : (log_weights - top).max(-1e3).eval();
  variance_ = (log_weights - log_weights.mean()).square().mean() / share;
  bound_ = (setup.lattice->log_constant + top + log_weights.mean()) / share;
  // Where V rises more slowly than the reference, rare paths have large weights.
  return log_weights.mean() > -0.4;
}

void Stratum::create_proposal(const ProposalShape& shape) {
  std::optional<StartDensity> start;
  if (question_.boundary.is_closed()) start.emplace(guide_, question_.boundary.beta, question_.tolerance);
  proposal_ = Proposal(shape, guide_, std::move(start), key_.branch(1));
  if (inheritance_ != nullptr) proposal_->inherit_steps(*inheritance_);
  setup_.segments = 1;
  setup_.proposal = &*proposal_;
  training_ = {.samples = first_samples(proposal_->shape), .operations = training_.operations};
  if (proposal_->start && guide_.sample.size() > 0)
    training_.operations += fit_start(*proposal_, guide_, study_.executor);
}

void Stratum::train_on(const Lattice& lattice, Index segments, const TrainingGoal& goal) {
  SamplerSetup setup = setup_;
  setup.lattice = &lattice;
  setup.segments = segments;
  setup.width =
      segments > 1 ? column_block
                   : std::min(setup.width, std::max<std::size_t>({128, study_.system.traits().preferred_batch,
                                                                  narrowest_tile(setup.device)}));
  SamplerPool pool(setup, study_.executor.workers());
  setup.device = Device::cpu;
  SamplerPool followers(setup, study_.executor.workers());
  TrainingSource source{.width = setup.width,
                        .segments = static_cast<std::size_t>(segments),
                        .operations_per_path = Sampler::operations(setup),
                        .has_replays = replayed_ != nullptr};
  source.draw = [&](const RandomKey& key, std::size_t worker, TrainingRecord& record) {
    if (!source.is_replay(key.tile)) return void(pool[worker].run({.key = key, .record = &record}));
    const PathTile paths =
        replayed_->drawn(setup.width, key.branch(4)).resliced(lattice.slices, replayed_->beta, key.branch(5));
    followers[worker].run({.key = key, .followed = &paths, .record = &record});
  };
  train(*proposal_, source, goal, key_.branch(2), study_.executor, training_);
  const double times_longer = question_.boundary.beta / lattice.boundary.beta;
  variance_ = training_.variance * times_longer;
  bound_ = (training_.bound + lattice.log_constant) * times_longer;
}

void Stratum::learn(double error, bool is_rough) {
  std::optional<Lattice> shorter;
  const double beta = replayed_ != nullptr ? replayed_->beta : longest_training_path * lattice_->step();
  if (question_.boundary.is_closed() && (replayed_ != nullptr || beta < question_.boundary.beta))
    shorter.emplace(study_.system, guide_, Boundary::trace(beta),
                    multiple_of_four(0.999 * beta / lattice_->step()));
  const Lattice& lattice = shorter ? *shorter : *lattice_;
  const double times_longer = question_.boundary.beta / lattice.boundary.beta;
  const double healthy =
      std::min(0.04 * (1.0 + static_cast<double>(guide_.spread.size())), 0.8) * (guide_.is_broad ? 1.0 : 2.0);
  const TrainingGoal goal{
      .worth = Sampler::operations(setup_) * times_longer / square(error),
      // A polynomial that stalls has reached its limit, and a network is the remedy.
      .healthy_variance = proposal_->shape.has_network ? healthy : std::max(healthy, 2.0),
      .free_operations = (training_.iterations == 0 ? first_free_operations : later_free_operations) *
                         std::min(1.0, square(loosest_statistical_error / error)),
      .can_resample = proposal_->can_resample(),
      .enough_variance = is_rough ? (proposal_->shape.has_network ? 0.7 : 0.2) : 0.0,
      .max_operations = training_.operations + (is_rough ? 1e11 : 6e11),
      .min_iterations = is_rough ? 1 : 2};
  const bool was_cut = setup_.segments > 1;
  if (!proposal_->can_resample() || (!was_cut && lattice.slices <= 4 * longest_training_path)) {
    train_on(lattice, 1, goal);
    if (variance_ < resampling_variance || !proposal_->can_resample()) return;
  }
  const auto uncut = std::tuple(*proposal_, training_, variance_, bound_);
  TrainingGoal with_cuts = goal;
  with_cuts.min_iterations = was_cut ? 2 : 5;
  const Index length = segment_length(lattice_->slices, variance_);
  const Index segments = std::clamp<Index>(lattice.slices / length, 2, 64);
  training_.samples = std::max<std::size_t>(training_.samples, 2048);
  train_on(lattice, segments, with_cuts);
  setup_.segments = 2;
  // If the weight to come can't be predicted, as over a barrier, cuts only add noise.
  if (!was_cut && lattice.slices <= 4 * longest_training_path && std::get<2>(uncut) < hopeless_variance &&
      !(variance_ < 1.5 * std::get<2>(uncut) + 0.5)) {
    std::tie(*proposal_, training_, variance_, bound_) = uncut;
    setup_.segments = 1;
  }
}

double Stratum::sampling_operations(double error) const {
  const auto segments = static_cast<double>(setup_.segments);
  return segments * std::expm1(std::min(variance_ / segments, 5.0)) / square(error) *
         Sampler::operations(setup_);
}

void Stratum::try_shape(const ProposalShape& shape, double error, bool is_rough) {
  const auto before = std::tuple(*proposal_, training_, variance_, bound_, setup_.segments);
  const Proposal& earlier = std::get<0>(before);
  const double cost = sampling_operations(error);
  const bool was_even = variance_ < 0.3;
  create_proposal(shape);
  if (!earlier.shape.has_network) {
    proposal_->inherit_steps(earlier);
    std::copy(
        earlier.parameters.begin() + static_cast<std::ptrdiff_t>(earlier.start_parameters.offset),
        earlier.parameters.end(),
        proposal_->parameters.begin() + static_cast<std::ptrdiff_t>(proposal_->start_parameters.offset));
  }
  learn(error, is_rough);
  if (was_even ? sampling_operations(error) > cost : bound_ < std::get<3>(before))
    std::tie(*proposal_, training_, variance_, bound_, setup_.segments) = before;
}

void Stratum::climb(double error, bool is_rough) {
  const Index d = study_.system.dimensions();
  const double turns = std::max(1.0, question_.boundary.beta * guide_.quickness.mean());
  const double per_turn = variance_ / (static_cast<double>(d) * turns);
  // What a polynomial leaves of a mild V lies between the coordinates, where a network sees no more.
  const bool is_costly =
      !is_rough && per_turn > 3e-4 && variance_ / square(error) > paths_that_a_network_costs;
  if (!proposal_->shape.has_network && !tried_network_ && (per_turn > 0.012 || is_costly)) {
    tried_network_ = true;
    try_shape(proposal_shape(NetworkKind::automatic, study_.options, d), error, is_rough);
  }
  // The shared network sees one coordinate at a time, which fails on a curved valley.
  if (is_rough || tried_dense_ || d < 2 || d > 6 || training_.variance < 0.1 * static_cast<double>(d) ||
      sampling_operations(error) < 2e11)
    return;
  tried_dense_ = true;
  try_shape(proposal_shape(NetworkKind::mlp, study_.options, d), error, false);
}

void Stratum::plan_resampling() {
  const bool can_resample = proposal_ ? setup_.segments > 1 : variance_ > resampling_variance;
  if (!can_resample) return;
  setup_.segments = std::max<Index>(2, lattice_->slices / segment_length(lattice_->slices, variance_));
  // A population has to outnumber the variance that it absorbs.
  const std::size_t widest = std::max<std::size_t>(256, max_tile_entries / study_.system.dimensions());
  setup_.width =
      round_up(static_cast<std::size_t>(std::clamp(8.0 * variance_, 256.0,
                                                   static_cast<double>(std::min<std::size_t>(widest, 8192)))),
               column_block);
}

bool Stratum::is_prepared_for(Index slices) const {
  return lattice_ && lattice_->slices == slices && lattice_->boundary.beta == question_.boundary.beta;
}

void Stratum::prepare(Index slices, double error, bool is_rough) {
  const System& system = study_.system;
  if (!is_prepared_for(slices)) {
    lattice_.emplace(system, guide_, question_.boundary, slices);
    // The first steps on other slices are large, and need few samples.
    if (training_.samples > 4096) training_.samples /= 4;
  }
  setup_.lattice = &*lattice_;
  setup_.width = std::max(plain_width(system), narrowest_tile(setup_.device));
  setup_.windows = 1;
  const NetworkKind kind = study_.options.network;
  if (!proposal_) {
    setup_.segments = 1;
    const bool is_even = try_bridge_alone();
    const double paths =
        variance_ / square(error) * std::max(1.0, static_cast<double>(slices) / longest_training_path);
    const bool pays = guide_.is_broad || !is_even || paths > paths_that_training_costs;
    ProposalShape shape = proposal_shape(kind, study_.options, system.dimensions());
    // A polynomial can't follow a wall or a kink, nor be trusted to keep up the traffic between wells.
    shape.has_network = kind != NetworkKind::automatic || shape.components > 1 || guide_.is_broad ||
                        system.has_walls() || !system.traits().is_smooth ||
                        (inheritance_ != nullptr && inheritance_->shape.has_network);
    if (kind != NetworkKind::gaussian && (pays || kind != NetworkKind::automatic)) create_proposal(shape);
  }
  if (proposal_) learn(error, is_rough);
  if (proposal_ && kind == NetworkKind::automatic) climb(error, is_rough);
  plan_resampling();
  // The coarser actions are compared window by window, or the comparison's variance would grow
  // exponentially with the time and the size.
  const double turns = question_.boundary.beta * guide_.quickness.mean();
  const double noise =
      turns * static_cast<double>(system.dimensions()) * square(turns / static_cast<double>(slices)) / 40.0;
  setup_.windows = static_cast<Index>(std::clamp(std::min(turns / 4.0, std::max(noise, turns / 24.0)), 1.0,
                                                 std::max(1.0, static_cast<double>(slices) / 16.0)));
}

}  // namespace pathsum
