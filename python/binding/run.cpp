#include "run.hpp"

#include <algorithm>
#include <memory>
#include <stdexcept>

namespace pathsum::python {
namespace {

/// Taking the GIL can cost 5 ms while another Python thread is busy, so it is taken seldom.
constexpr auto polling_interval = std::chrono::milliseconds(100);

using BatchFunction = std::function<void(std::span<const double>, std::span<double>)>;

BatchFunction batch_function(nb::object function) {
  if (function.is_none()) return {};
  // The library copies and drops callbacks without the GIL.
  const std::shared_ptr<nb::object> shared(new nb::object(std::move(function)), [](nb::object* held) {
    const nb::gil_scoped_acquire acquired;
    delete held;
  });
  return [shared](std::span<const double> points, std::span<double> results) {
    const nb::gil_scoped_acquire acquired;
    // A copy, because the user's function may keep or change its argument.
    const auto found = nb::cast<ConstArray>((*shared)(array_of({points.begin(), points.end()})));
    if (found.size() != results.size()) throw std::logic_error("A callback's shape went unchecked.");
    std::ranges::copy(span_of(found), results.begin());
  };
}

}  // namespace

Callback callback_from(nb::handle source) {
  return {.dimensions = nb::cast<std::size_t>(source.attr("dimensions")),
          .value = batch_function(source.attr("value")),
          .gradient = batch_function(source.attr("gradient"))};
}

Run::Run(Options options, nb::handle progress)
    : options_(std::move(options)), progress_(progress), next_poll_(Clock::now() + polling_interval) {
  options_.interrupted = [this] { return is_interrupted(); };
  if (!progress.is_none()) options_.on_progress = [this](const Progress& state) { report(state); };
}

bool Run::is_interrupted() {
  if (!raised_ && Clock::now() >= next_poll_) {
    const nb::gil_scoped_acquire acquired;
    if (PyErr_CheckSignals() != 0) raised_ = std::make_exception_ptr(nb::python_error());
    next_poll_ = Clock::now() + polling_interval;
  }
  return raised_ != nullptr;
}

void Run::report(const Progress& progress) {
  if (raised_ || Clock::now() < next_report_) return;
  const nb::gil_scoped_acquire acquired;
  try {
    progress_(nb::str(progress.stage.data(), progress.stage.size()), progress.fraction);
  } catch (const nb::python_error&) {
    raised_ = std::current_exception();
  }
  next_report_ = Clock::now() + polling_interval;
}

}  // namespace pathsum::python
