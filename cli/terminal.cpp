#include "terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <string>

namespace pathsum::cli {
namespace {

constexpr auto drawing_interval = std::chrono::milliseconds(150);
constexpr int bar_width = 30;

volatile std::sig_atomic_t was_interrupted = 0;

extern "C" void on_interrupt(int signal) {
  was_interrupted = 1;
  static_cast<void>(std::signal(signal, SIG_DFL));
}

}  // namespace

Terminal::Terminal(bool is_quiet)
    : is_quiet_(is_quiet), next_drawing_(std::chrono::steady_clock::now() + drawing_interval) {}

void Terminal::attach(Options& options) {
  static_cast<void>(std::signal(SIGINT, on_interrupt));
  options.interrupted = [] { return was_interrupted != 0; };
  if (!is_quiet_ && isatty(STDERR_FILENO) != 0)
    options.on_progress = [this](const Progress& progress) { show(progress); };
}

void Terminal::show(const Progress& progress) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_drawing_) return;
  next_drawing_ = now + drawing_interval;
  const std::string done(static_cast<std::size_t>(progress.fraction * bar_width), '#');
  fmt::print(stderr, "\r[{:.<{}}] {:3.0f}% {}\x1b[K", done, bar_width, 100.0 * progress.fraction,
             progress.stage);
  is_drawn_ = true;
}

void Terminal::note(std::string_view message) {
  clear();
  if (!is_quiet_) fmt::print(stderr, "pathsum: {}\n", message);
}

void Terminal::clear() {
  if (is_drawn_) static_cast<void>(std::fputs("\r\x1b[K", stderr));
  is_drawn_ = false;
}

}  // namespace pathsum::cli
