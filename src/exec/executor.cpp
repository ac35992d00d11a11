#include "exec/executor.hpp"

#include <fmt/format.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <numbers>
#include <thread>

#include "exec/team.hpp"
#include "linalg/lapack.hpp"

namespace pathsum {
namespace {

/// Each keeps a tile in the GPU's memory, and this many keep it busy.
constexpr int gpu_feeders = 8;

enum class Stop : char { no, out_of_time, interrupted };

/// Each round of the deal gives every rank one tile. Rounds start at ranks that follow the golden ratio, so
/// that if every fourth tile is costly, say, they do not all fall to one rank.
std::vector<std::size_t> tiles_of(std::size_t rank, std::size_t tiles) {
  const std::size_t count = team::ranks().count;
  std::vector<std::size_t> own;
  for (std::size_t round = 0; round * count < tiles; ++round) {
    const auto shift = static_cast<std::size_t>(std::numbers::phi * static_cast<double>(round * count));
    const std::size_t tile = round * count + (rank + shift) % count;
    if (tile < tiles) own.push_back(tile);
  }
  return own;
}

/// Every rank did its own tiles, and afterwards has them all.
void spread(std::size_t tiles, const Executor::Carry& carry, std::string& own) {
  const Ranks& ranks = team::ranks();
  const auto carry_those_of = [&](std::size_t rank, Parcel parcel) {
    for (const std::size_t tile : tiles_of(rank, tiles)) carry(tile, parcel);
  };
  own.clear();
  carry_those_of(ranks.own, Parcel::packing(own));
  const std::vector<std::string_view> all = team::exchange({team::Occasion::tiles, tiles}, own);
  for (std::size_t rank = 0; rank < ranks.count; ++rank) {
    if (rank != ranks.own) carry_those_of(rank, Parcel::unpacking(all[rank]));
  }
}

}  // namespace

struct Executor::Pool {
  SerialBlas serial_blas;
  tbb::task_arena arena;  // starts its threads on first use
  std::thread::id calling_thread = std::this_thread::get_id();
  std::atomic<Stop> stop = Stop::no;
  std::string outgoing;  // kept, as fresh pages cost more than filling them
};

Executor::Executor(const Options& options) : options_(options), pool_(std::make_unique<Pool>()) {
  const int cores = tbb::info::default_concurrency();
  const std::size_t neighbours = team::ranks().on_this_machine;
  const int fair =
      neighbours == 1 ? cores : static_cast<int>(std::thread::hardware_concurrency() / neighbours);
  workers_ = std::clamp(
      options.threads.value_or(options.device == Device::cpu ? fair : std::min(fair, gpu_feeders)), 1, cores);
}

Executor::Executor(const Options& options, Executor& outer)
    : options_(options),
      workers_(1),
      outer_(outer.outer_ != nullptr ? outer.outer_ : &outer),
      clock_(outer.clock_),
      has_own_job_(true) {}

Executor::~Executor() = default;

void Executor::for_each(std::size_t tiles, const Task& task) {
  if (tiles == 1 || workers_ == 1) {
    for (std::size_t tile = 0; tile < tiles; ++tile) task(tile, 0);
    return;
  }
  if (!pool_->arena.is_active()) pool_->arena.initialize(static_cast<int>(workers_));
  pool_->arena.execute([&] {
    tbb::parallel_for(std::size_t{0}, tiles,
                      [&](std::size_t tile) { task(tile, tbb::this_task_arena::current_thread_index()); });
  });
}

bool Executor::is_alone() const { return has_own_job_ || team::ranks().count == 1; }

void Executor::share_each(std::size_t tiles, const Task& task, const Carry& carry) {
  if (is_alone()) return for_each(tiles, task);
  const std::vector<std::size_t> own = tiles_of(team::ranks().own, tiles);
  for_each(own.size(), [&](std::size_t turn, std::size_t worker) { task(own[turn], worker); });
  spread(tiles, carry, pool_->outgoing);
}

void Executor::share_each_job(std::size_t jobs, const std::function<void(std::size_t)>& job,
                              const Carry& carry) {
  const Ranks& ranks = team::ranks();
  const std::size_t dealt = is_alone() ? 0 : jobs - jobs % ranks.count;
  if (dealt > 0) {
    has_own_job_ = true;
    for (const std::size_t number : tiles_of(ranks.own, dealt)) job(number);
    has_own_job_ = false;
    spread(dealt, carry, pool_->outgoing);
  }
  for (std::size_t number = dealt; number < jobs; ++number) job(number);
}

std::size_t Executor::breadth() {
  if (is_alone()) return workers_;
  if (!breadth_) {
    // Every rank is dealt as many tiles, so the narrowest sets the pace.
    const std::vector<std::string_view> all =
        team::exchange({team::Occasion::workers}, std::string(workers_, ' '));
    breadth_ = all.size() * std::ranges::min(all, {}, &std::string_view::size).size();
  }
  return *breadth_;
}

void Executor::report(std::string_view stage, double fraction) const {
  if (options_.on_progress && outer_ == nullptr)
    options_.on_progress({stage, std::clamp(fraction, 0.0, 1.0)});
}

bool Executor::is_impatient() {
  if (outer_ != nullptr) return outer_->is_impatient();
  std::atomic<Stop>& stop = pool_->stop;
  if (stop != Stop::no) return true;
  if (options_.interrupted && std::this_thread::get_id() == pool_->calling_thread && options_.interrupted()) {
    stop = Stop::interrupted;
  } else if (options_.max_seconds && clock_.seconds() > *options_.max_seconds) {
    stop = Stop::out_of_time;
  }
  return stop != Stop::no;
}

const std::optional<std::string>& Executor::stop_reason() {
  if (all_have_stopped_) return stop_reason_;
  std::atomic<Stop>& wanted = (outer_ != nullptr ? outer_->pool_ : pool_)->stop;
  Stop stop = is_impatient() ? wanted.load() : Stop::no;
  if (!is_alone()) {
    const std::string own(stop == Stop::no ? 0 : 1, static_cast<char>(stop));
    for (const std::string_view theirs : team::exchange({team::Occasion::stop}, own)) {
      if (!theirs.empty()) stop = std::max(stop, static_cast<Stop>(theirs[0]));
    }
  }
  if (stop == Stop::no) return stop_reason_;
  wanted = stop;
  all_have_stopped_ = !has_own_job_;
  stop_reason_ = stop == Stop::interrupted
                     ? "The run was interrupted; this is the estimate so far."
                     : fmt::format("The limit of {:g} seconds was reached; raise --max-seconds.",
                                   options_.max_seconds.value_or(clock_.seconds()));
  return stop_reason_;
}

}  // namespace pathsum
