#include "generator/stratum.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

namespace pathsum {
namespace {

/// A closed path looks the same everywhere away from its ends, so a short one trains a long one.
constexpr Index longest_training_path = 96;
/// Above this variance of the log weight, resampling along the path pays.
constexpr double resampling_variance = 1.2;
constexpr double paths_that_training_costs = 2e4;
constexpr double paths_that_a_network_costs = 5e5;
constexpr std::size_t max_tile_entries = std::size_t{1} << 17;

std::size_t plain_width(const System& system) {
  const std::size_t for_cache = system.dimensions() <= 2 ? 256 : (system.dimensions() <= 6 ? 128 : 64);
  return std::clamp<std::size_t>(round_up(system.traits().preferred_batch, column_block), for_cache, 512);
}

Index segment_length(Index slices, double variance) {
  return static_cast<Index>(std::clamp(0.3 * static_cast<double>(slices) / variance, 4.0, 24.0));
}

}  // namespace

Stratum::Stratum(const Study& study, const Question& question, const Strata& strata, std::size_t number,
                 const Guide& guide, std::size_t attempt)
    : study_(study),
      question_(question),
      guide_(guide),
      key_(question.key.branch(100 * (attempt + 1) + number)),
      setup_{.system = &study.system,
             .guide = &guide,
             .strata = &strata,
             .stratum = number,
             .device = study.options.device,
             .executor = &study.executor} {}

void Stratum::inherit(const Proposal& earlier) { inheritance_ = &earlier; }

bool Stratum::try_bridge_alone() {
  constexpr std::size_t pilot_paths = 512;
  const Index slices =
      question_.ends != nullptr ? lattice_->slices : std::min(lattice_->slices, longest_training_path);
  const double share = static_cast<double>(slices) / static_cast<double>(lattice_->slices);
  std::optional<Lattice> shorter;
  if (share < 1.0) shorter.emplace(study_.system, guide_, Boundary::closed, share * question_.beta, slices);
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
  if (question_.ends == nullptr) start.emplace(guide_, question_.beta, question_.tolerance);
  proposal_ = Proposal(shape, guide_, std::move(start), key_.branch(1));
  if (inheritance_ != nullptr) proposal_->inherit_steps(*inheritance_);
  setup_.segments = 1;
  setup_.proposal = &*proposal_;
  training_ = {.samples = first_samples(proposal_->shape), .operations = training_.operations};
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
  const TrainingSource source{
      .draw = [&](const RandomKey& key, std::size_t worker,
                  TrainingRecord& record) { pool[worker].run({.key = key, .record = &record}); },
      .width = setup.width,
      .segments = static_cast<std::size_t>(segments),
      .operations_per_path = Sampler::operations(setup)};
  train(*proposal_, source, goal, key_.branch(2), study_.executor, training_);
  const double times_longer = question_.beta / lattice.beta;
  variance_ = training_.variance * times_longer;
  bound_ = (training_.bound + lattice.log_constant) * times_longer;
}

void Stratum::learn(double error, bool is_rough) {
  const bool is_long = lattice_->slices > longest_training_path;
  std::optional<Lattice> shorter;
  if (is_long && question_.ends == nullptr) {
    shorter.emplace(study_.system, guide_, Boundary::closed, longest_training_path * lattice_->step(),
                    longest_training_path);
  }
  const Lattice& lattice = shorter ? *shorter : *lattice_;
  const double times_longer = question_.beta / lattice.beta;
  const double healthy =
      std::min(0.04 * (1.0 + static_cast<double>(guide_.spread.size())), 0.8) * (guide_.is_broad ? 1.0 : 2.0);
  const TrainingGoal goal{.worth = Sampler::operations(setup_) * times_longer / square(error),
                          // A polynomial that stalls has reached its limit, and a network is the remedy.
                          .healthy_variance = proposal_->shape.has_network ? healthy : std::max(healthy, 2.0),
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
  if (!was_cut && lattice.slices <= 4 * longest_training_path &&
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
  const double turns = std::max(1.0, question_.beta * guide_.quickness.mean());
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
      (sampling_operations(error) < 1e11 && variance_ < 2.0))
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
      round_up(static_cast<std::size_t>(std::clamp(16.0 * variance_, 256.0,
                                                   static_cast<double>(std::min<std::size_t>(widest, 8192)))),
               column_block);
}

void Stratum::prepare(Index slices, double error, bool is_rough) {
  const System& system = study_.system;
  if (!lattice_ || lattice_->slices != slices) {
    lattice_.emplace(system, guide_, question_.boundary(), question_.beta, slices, question_.ends);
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
  // Losing a well or stalling is an accident of one training, so another gets a fresh start.
  const auto has_stalled = [&] {
    return !is_rough && system.dimensions() == 1 && guide_.is_broad && training_.variance > 1.0;
  };
  for (; proposal_ && restarts_ < 2 && (neglects_a_well() || has_stalled()); ++restarts_) {
    key_ = key_.branch(3);
    inheritance_ = nullptr;
    create_proposal(proposal_->shape);
    learn(error, is_rough);
  }
  if (proposal_ && kind == NetworkKind::automatic) climb(error, is_rough);
  plan_resampling();
  // The coarser actions are compared window by window, or the comparison's variance would grow
  // exponentially with the time and the size.
  const double turns = question_.beta * guide_.quickness.mean();
  const double noise =
      turns * static_cast<double>(system.dimensions()) * square(turns / static_cast<double>(slices)) / 40.0;
  setup_.windows = static_cast<Index>(std::clamp(std::min(turns / 4.0, std::max(noise, turns / 24.0)), 1.0,
                                                 std::max(1.0, static_cast<double>(slices) / 16.0)));
}

bool Stratum::neglects_a_well() const {
  constexpr double tolerated_neglect = 7.0;
  // A wall keeps the particle away from a minimum that lies against it.
  std::vector<Well> wells = guide_.wells;
  std::erase_if(wells, [&](const Well& well) {
    return ((well.at - study_.system.low).cwiseMin(study_.system.high - well.at).array() <
            2.0 * well.widths.array())
        .any();
  });
  if (question_.ends != nullptr || wells.size() < 2) return false;
  if (!proposal_) return variance_ > 30.0;
  Buffer<float> local(study_.system.dimensions(), round_up(wells.size(), column_block));
  std::vector<float> surprise(local.columns());
  std::vector<double> expected;
  std::vector<bool> is_starved;
  const float* parameters = proposal_->parameters.data() + proposal_->start_parameters.offset;
  for (std::size_t w = 0; w < wells.size(); ++w) {
    const Vector position = guide_.reference.to_local(wells[w].at - guide_.reference.centre);
    for (Index i = 0; i < position.size(); ++i) local[i][w] = static_cast<float>(position[i]);
    is_starved.push_back(proposal_->start->starves(parameters, position));
    expected.push_back(question_.beta * (wells[w].level() - wells[0].level()));
  }
  proposal_->start->draw(parameters, nullptr, local, surprise.data());
  // Harmonic estimates of the weights are crude, so only wells that should be alike are compared.
  for (std::size_t a = 0; a < wells.size(); ++a) {
    const double margin =
        0.3 * question_.beta * std::abs(wells[a].zero_point_energy() - wells[0].zero_point_energy());
    for (std::size_t b = 0; b < wells.size() && expected[a] < 8.0; ++b) {
      const double lead = expected[b] - expected[a] + 0.5;
      const double neglect = surprise[a] - surprise[b];
      if (lead > 0.0 && neglect > tolerated_neglect + margin) return true;
      if (lead > margin && neglect > 1.5 && is_starved[a] && !is_starved[b]) return true;
    }
  }
  return false;
}

}  // namespace pathsum
