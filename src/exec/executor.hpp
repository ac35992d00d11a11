#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exec/parcel.hpp"
#include "pathsum/options.hpp"

namespace pathsum {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Runs numbered tiles of work on threads and ranks, and carries a run's progress and its reasons to stop.
/// A tile's result depends on its number alone and results are folded in that order, so the digits
/// do not depend on how many there are of either.
class Executor {
 public:
  explicit Executor(const Options& options);
  /// For work within one of `outer`'s tiles: it keeps to the thread, and stops when that rank wants to.
  Executor(const Options& options, Executor& outer);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// On this rank's threads: every rank does all the tiles.
  /// `worker` is below workers(), and no two tiles that run at once share one.
  using Task = std::function<void(std::size_t tile, std::size_t worker)>;
  void for_each(std::size_t tiles, const Task& task);

  template <class Value, class Function>
  std::vector<Value> map(std::size_t tiles, Function function) {
    std::vector<Value> values(tiles);
    for_each(tiles, [&](std::size_t tile, std::size_t worker) { values[tile] = function(tile, worker); });
    return values;
  }

  /// Like for_each, but the tiles are dealt out to the ranks. `carry` hands the parcel all that a tile
  /// wrote, which then reaches the other ranks. For the calling thread only.
  using Carry = std::function<void(std::size_t tile, Parcel& parcel)>;
  void share_each(std::size_t tiles, const Task& task, const Carry& carry);

  /// Like map, but the tiles are dealt out to the ranks. All of them get every value.
  template <class Value, class Function>
  std::vector<Value> share(std::size_t tiles, Function function) {
    std::vector<Value> values(tiles);
    share_each(
        tiles, [&](std::size_t tile, std::size_t worker) { values[tile] = function(tile, worker); },
        [&](std::size_t tile, Parcel& parcel) { parcel.carry(values[tile]); });
    return values;
  }

  /// Jobs that use this executor themselves, one after the other. As far as they divide evenly, each
  /// rank does whole jobs alone; the rest are done by all ranks together.
  template <class Value, class Function>
  std::vector<Value> share_jobs(std::size_t jobs, Function function) {
    std::vector<Value> values(jobs);
    share_each_job(
        jobs, [&](std::size_t job) { values[job] = function(job); },
        [&](std::size_t job, Parcel& parcel) { parcel.carry(values[job]); });
    return values;
  }

  [[nodiscard]] std::size_t workers() const { return workers_; }
  /// How many shared tiles run at once. It is the same on every rank, as workers() need not be.
  std::size_t breadth();

  /// For a potential that is not thread-safe.
  void stay_on_this_thread() { workers_ = 1; }

  void report(std::string_view stage, double fraction) const;

  /// A sentence once the run is interrupted or out of time. All ranks ask together, and get the same
  /// answer. For the calling thread only.
  const std::optional<std::string>& stop_reason();
  bool should_stop() { return stop_reason().has_value(); }

  /// For a tile or a serial step that takes seconds, on any thread: whether this rank wants to stop. Other
  /// ranks may not know yet, so the answer may shorten a tile's work but must not skip a shared step.
  bool is_impatient();

 private:
  struct Pool;

  [[nodiscard]] bool is_alone() const;
  void share_each_job(std::size_t jobs, const std::function<void(std::size_t)>& job, const Carry& carry);

  const Options& options_;
  std::size_t workers_;
  std::unique_ptr<Pool> pool_;
  Executor* outer_ = nullptr;
  Stopwatch clock_;
  std::optional<std::string> stop_reason_;
  std::optional<std::size_t> breadth_;
  bool has_own_job_ = false;
  bool all_have_stopped_ = false;
};

}  // namespace pathsum
