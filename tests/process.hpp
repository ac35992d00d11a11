#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <vector>

#include "support.hpp"

namespace pathsum::support {

struct Outcome {
  int status = 0;  ///< The exit status, or minus the signal that ended it.
  std::string out;
  std::string err;
};

/// Sends the signal as soon as Linux shows that the command has a handler for Ctrl-C.
inline void signal_once_it_listens(pid_t id, int signal) {
  const auto listens = [&] {
    std::ifstream status("/proc/" + std::to_string(id) + "/status");
    std::string word;
    status >> word >> word;
    if (!word.starts_with("pathsum")) return false;
    while (status >> word && word != "SigCgt:") continue;
    std::uint64_t caught = 0;
    status >> std::hex >> caught;
    return (caught >> (SIGINT - 1) & 1U) != 0;
  };
  for (int attempt = 0; attempt < 30'000 && !listens(); ++attempt) usleep(1000);
  kill(id, signal);
}

/// The pathsum command, started as a shell would start it, or by a launcher.
class Process {
 public:
  explicit Process(std::vector<std::string> arguments, const std::vector<std::string>& launcher = {},
                   const std::string& input = "/dev/null") {
    arguments.insert(arguments.begin(), PATHSUM_CLI);
    arguments.insert(arguments.begin(), launcher.begin(), launcher.end());
    std::vector<char*> argv(arguments.size() + 1);
    std::ranges::transform(arguments, argv.begin(), [](std::string& word) { return word.data(); });
    const std::string out = streams_.at("out");
    const std::string err = streams_.at("err");
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, input.c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
    const int failure = posix_spawn(&id_, argv[0], &files, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    if (failure != 0) throw std::runtime_error("Can't start " PATHSUM_CLI);
  }

  void interrupt() const { signal_once_it_listens(id_, SIGINT); }

  [[nodiscard]] Outcome wait() const {
    int status = 0;
    waitpid(id_, &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), streams_.read("out"),
            streams_.read("err")};
  }

 private:
  ScratchFolder streams_;
  pid_t id_ = 0;
};

inline Outcome run_command(std::vector<std::string> arguments) {
  return Process(std::move(arguments)).wait();
}

}  // namespace pathsum::support
