#include "exec/executor.hpp"

#include <fmt/format.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "linalg/lapack.hpp"

namespace pathsum {

struct Executor::Pool {
  SerialBlas serial_blas;
  tbb::task_arena arena;  // starts its threads on first use
};

Executor::Executor(const Options& options) : options_(options), pool_(std::make_unique<Pool>()) {
  const int cores = tbb::info::default_concurrency();
  workers_ = std::clamp(options.threads.value_or(cores), 1, cores);
}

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

void Executor::report(std::string_view stage, double fraction) const {
  if (options_.on_progress) options_.on_progress({stage, std::clamp(fraction, 0.0, 1.0)});
}

const std::optional<std::string>& Executor::stop_reason() {
  if (stop_reason_) return stop_reason_;
  if (options_.interrupted && options_.interrupted()) {
    stop_reason_ = "The run was interrupted; this is the estimate so far.";
  } else if (options_.max_seconds && clock_.seconds() > *options_.max_seconds) {
    stop_reason_ =
        fmt::format("The limit of {:g} seconds was reached; raise --max-seconds.", *options_.max_seconds);
  }
  return stop_reason_;
}

}  // namespace pathsum
