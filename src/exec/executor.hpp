#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

/// Runs numbered tiles of work on threads, and carries a run's progress and its reasons to stop.
/// A tile's result depends on its number alone and results are folded in that order, so the digits
/// do not depend on the thread count.
class Executor {
 public:
  explicit Executor(const Options& options);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// `worker` is below workers(), and no two tiles that run at once share one.
  using Task = std::function<void(std::size_t tile, std::size_t worker)>;
  void for_each(std::size_t tiles, const Task& task);

  template <class Value, class Function>
  std::vector<Value> map(std::size_t tiles, Function function) {
    std::vector<Value> values(tiles);
    for_each(tiles, [&](std::size_t tile, std::size_t worker) { values[tile] = function(tile, worker); });
    return values;
  }

  [[nodiscard]] std::size_t workers() const { return workers_; }

  /// For a potential that is not thread-safe.
  void stay_on_this_thread() { workers_ = 1; }

  void report(std::string_view stage, double fraction) const;

  /// A sentence once the run is interrupted or out of time. For the calling thread only.
  const std::optional<std::string>& stop_reason();
  bool should_stop() { return stop_reason().has_value(); }

 private:
  struct Pool;

  const Options& options_;
  std::size_t workers_;
  std::unique_ptr<Pool> pool_;
  Stopwatch clock_;
  std::optional<std::string> stop_reason_;
};

}  // namespace pathsum
