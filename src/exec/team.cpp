#include "exec/team.hpp"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <algorithm>
#include <climits>
#include <exception>
#include <memory>
#include <numeric>
#include <utility>

#include "linalg/lapack.hpp"
#include "pathsum/problem.hpp"

namespace pathsum {
namespace team {
namespace {

enum class Outcome : std::uint8_t { fine, bad_input, no_memory, failure };

/// Opens every exchange. A rank that has failed sends one too, so it meets the others wherever they wait.
struct Header {
  Occasion occasion;
  std::uint64_t size = 0;
  std::uint64_t outcome = 0;
};

struct State {
  Ranks ranks;
  std::vector<char> received;
  std::exception_ptr failure;  ///< Once set it is so on all ranks, and they meet no more.
};

State& state() {
  static State instance;
  return instance;
}

/// A rank that left in the middle would hang the others. Without memory it dies, and the launcher ends them.
std::vector<std::string_view> gather(std::string_view own, const std::vector<std::size_t>& sizes) noexcept {
  std::vector<char>& received = state().received;
  const std::size_t total = std::reduce(sizes.begin(), sizes.end());
  if (total > received.size()) received = std::vector<char>(total);
  if (total > 0) ranks().all_gather(own, sizes, received.data());
  std::vector<std::string_view> parts;
  parts.reserve(sizes.size());
  for (const char* next = received.data(); const std::size_t size : sizes)
    parts.emplace_back(std::exchange(next, next + size), size);
  return parts;
}

template <class Error>
[[noreturn]] void fail(const Error& error) {
  state().failure = std::make_exception_ptr(error);
  throw error;
}

std::vector<std::string_view> meet(const Occasion& occasion, Outcome outcome, std::string_view own) {
  if (state().failure) std::rethrow_exception(state().failure);
  Header header{occasion, own.size(), static_cast<std::uint64_t>(outcome)};
  std::string packed;
  Parcel::packing(packed).carry(header);
  std::vector<Header> headers;
  std::vector<std::size_t> sizes;
  for (const std::string_view part : gather(packed, std::vector(ranks().count, packed.size()))) {
    Parcel::unpacking(part).carry(headers.emplace_back());
    sizes.push_back(headers.back().size);
  }
  if (std::reduce(sizes.begin(), sizes.end()) > INT_MAX)
    fail(std::runtime_error("One step would send more than 2 GB between the ranks; use fewer of them."));
  std::vector<std::string_view> parts = gather(own, sizes);
  for (std::size_t rank = 0; rank < headers.size(); ++rank) {
    const auto theirs = static_cast<Outcome>(headers[rank].outcome);
    const std::string message(theirs == Outcome::fine ? "" : parts[rank]);
    if (theirs == Outcome::bad_input) fail(InputError(message));
    if (theirs == Outcome::no_memory) fail(std::bad_alloc());
    if (theirs == Outcome::failure)
      fail(std::runtime_error(rank == 0 ? message : fmt::format("Rank {} failed: {}", rank, message)));
  }
  if (std::ranges::count(headers, occasion, &Header::occasion) < std::ssize(headers))
    fail(std::runtime_error("The ranks have fallen out of step; give them all the same work and libraries."));
  return parts;
}

void require_alike(std::string_view own, const char* complaint) {
  const std::vector<std::string_view> all = exchange({Occasion::start}, own);
  if (std::ranges::count(all, own) < std::ssize(all)) throw InputError(complaint);
}

void run(const std::function<void()>& job, std::string_view description) {
  Outcome outcome = Outcome::fine;
  std::string message;
  try {
    require_alike(description,
                  "The ranks were given different commands; for independent runs, set PATHSUM_ALONE=1.");
    // Each rank repeats the serial steps, and would take another branch if it rounded differently.
    require_alike(fmt::format("{} {} {}", PATHSUM_VERSION, hwy::SupportedTargets(), blas_kernels()),
                  "The ranks differ in their processors or libraries; run on nodes of one kind.");
    job();
  } catch (const InputError& error) {
    std::tie(outcome, message) = std::pair(Outcome::bad_input, error.what());
  } catch (const std::bad_alloc&) {
    outcome = Outcome::no_memory;
  } catch (const std::exception& error) {
    std::tie(outcome, message) = std::pair(Outcome::failure, error.what());
  } catch (...) {
    std::tie(outcome, message) = std::pair(Outcome::failure, "The job threw an unknown exception.");
  }
  meet({Occasion::end}, outcome, message);
}

}  // namespace

const Ranks& ranks() { return state().ranks; }

std::vector<std::string_view> exchange(const Occasion& occasion, std::string_view own) {
  return meet(occasion, Outcome::fine, own);
}

}  // namespace team

void run_together(const Ranks& ranks, const std::function<void()>& job, std::string_view description) {
  if (ranks.count == 1) return job();
  if (ranks.own >= ranks.count || ranks.on_this_machine == 0 || !ranks.all_gather)
    throw InputError("Ranks need their own number below their count, a machine, and an all_gather.");
  if (team::ranks().count > 1) throw InputError("run_together can't be called from its own job.");
  const auto leave = [](team::State* state) { *state = {}; };
  const std::unique_ptr<team::State, decltype(leave)> joined(&team::state(), leave);
  joined->ranks = ranks;
  team::run(job, description);
}

}  // namespace pathsum
