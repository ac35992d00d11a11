#pragma once

// Everything that goes back into Python while the library runs without the GIL.

#include <chrono>
#include <exception>
#include <string>

#include "arrays.hpp"
#include "pathsum/options.hpp"
#include "pathsum/problem.hpp"

namespace pathsum::python {

/// From an object with `dimensions`, `value` and `gradient`; the functions map flat arrays to flat arrays.
Callback callback_from(nb::handle source);

/// One call into the library, with progress and Ctrl-C.
class Run {
 public:
  /// `progress` is None or a function of stage and fraction, and outlives the run.
  Run(Options options, nb::handle progress);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// Calls `work(options)` without the GIL. If Python raised meanwhile, that replaces the outcome.
  template <class Work>
  auto operator()(const Work& work) {
    try {
      const nb::gil_scoped_release released;
      auto outcome = work(options_);
      if (!raised_) return outcome;
    } catch (...) {
      if (!raised_) throw;
    }
    std::rethrow_exception(raised_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_interrupted();
  void report(const Progress& progress);

  Options options_;
  nb::handle progress_;
  std::exception_ptr raised_;
  Clock::time_point next_poll_;
  Clock::time_point next_report_;
};

}  // namespace pathsum::python
