#pragma once

#include <chrono>
#include <string_view>

#include "pathsum/options.hpp"

namespace pathsum::cli {

/// The progress bar and Ctrl-C. A first Ctrl-C asks for the estimate so far; a second ends the program.
class Terminal {
 public:
  explicit Terminal(bool is_quiet);
  ~Terminal() { clear(); }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;

  void attach(Options& options);
  void note(std::string_view message);
  void clear();

 private:
  void show(const Progress& progress);

  bool is_quiet_;
  bool is_drawn_ = false;
  std::chrono::steady_clock::time_point next_drawing_;
};

}  // namespace pathsum::cli
