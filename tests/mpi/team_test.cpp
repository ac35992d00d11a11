// Every rank runs these tests, in step.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "exec/carried_results.hpp"
#include "exec/executor.hpp"
#include "linalg/matrix.hpp"
#include "pathsum/mpi.hpp"

namespace pathsum {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Team : public testing::Test {
 protected:
  void with_executor(const std::function<void(Executor&)>& job) const {
    run_together(ranks_, [&] {
      Executor executor(options_);
      job(executor);
    });
  }

  /// The last rank throws in the middle of a run.
  template <class Error>
  [[nodiscard]] auto failing_with(const Error& error) const {
    return [this, error] {
      with_executor([&](Executor& executor) {
        const auto tile = [&](std::size_t, std::size_t) { return is_last() ? throw error : 0; };
        while (!executor.should_stop()) executor.share<int>(10, tile);
      });
    };
  }

  [[nodiscard]] bool is_last() const { return ranks_.own + 1 == ranks_.count; }

  Ranks ranks_ = ranks_of(MPI_COMM_WORLD);
  Options options_;
};

TEST_F(Team, EveryTileReachesAll) {
  with_executor([&](Executor& executor) {
    for (const std::size_t tiles : {0, 1, 2, 11}) {
      const auto values = executor.share<Matrix>(tiles, [&](std::size_t tile, std::size_t) {
        return Matrix::Constant(static_cast<Index>(tile), 2, 3.0);
      });
      for (std::size_t tile = 0; tile < tiles; ++tile) EXPECT_EQ(values[tile].sum(), 6 * tile);
    }
  });
}

TEST_F(Team, TilesOfAnyPeriodAreDealtEvenly) {
  with_executor([&](Executor& executor) {
    for (const std::size_t period : {1, 2, 3, 4, 6}) {
      const auto owners = executor.share<std::size_t>(40 * period * ranks_.count,
                                                      [&](std::size_t, std::size_t) { return ranks_.own; });
      int own = 0;
      for (std::size_t tile = 0; tile < owners.size(); tile += period)
        own += owners[tile] == ranks_.own ? 1 : 0;
      EXPECT_NEAR(own, 40, period == 1 ? 0 : 4) << period;
    }
  });
}

TEST_F(Team, JobsMayShareTilesAndPollThemselves) {
  with_executor([&](Executor& executor) {
    const auto results = executor.share_jobs<Result>(2 * ranks_.count + 1, [&](std::size_t job) {
      Result result{.warnings = {std::string(job, 'w')}, .point = KernelPoint{.from = {1.0, 2.0}}};
      while (result.loss_history.size() < job && !executor.should_stop())
        result.loss_history = executor.share<double>(result.loss_history.size() + 1, std::plus());
      return result;
    });
    for (std::size_t job = 0; job < results.size(); ++job) {
      EXPECT_THAT(results[job].warnings, testing::ElementsAre(std::string(job, 'w')));
      EXPECT_EQ(results[job].point.value_or(KernelPoint{}).from, std::vector({1.0, 2.0}));
      EXPECT_EQ(results[job].loss_history.size(), job);
    }
  });
}

TEST_F(Team, AllStopAtThePollWhereOneIsInterrupted) {
  int polls = 0;
  options_.interrupted = [&] { return is_last() && polls == 5; };
  with_executor([&](Executor& executor) {
    while (!executor.should_stop()) ++polls;
    EXPECT_THAT(executor.stop_reason(), testing::Optional(HasSubstr("interrupted")));
    EXPECT_TRUE(executor.is_impatient());
  });
  EXPECT_EQ(polls, 5);
}

TEST_F(Team, AStopWithinOneRanksJobReachesAllAfterwards) {
  if (is_last()) options_.max_seconds = 0.0;
  with_executor([&](Executor& executor) {
    const auto stops =
        executor.share_jobs<int>(ranks_.count, [&](std::size_t) { return executor.should_stop(); });
    EXPECT_EQ(std::reduce(stops.begin(), stops.end()), 1);
    EXPECT_TRUE(executor.should_stop());
  });
}

TEST_F(Team, RanksWithUnequalThreadsAgreeOnTheBreadth) {
  options_.threads = is_last() ? 1 : 2;
  with_executor([&](Executor& executor) { EXPECT_EQ(executor.breadth(), ranks_.count); });
}

TEST_F(Team, OneRanksErrorIsThrownOnAll) {
  EXPECT_THAT(failing_with(InputError("Bad.")), ThrowsMessage<InputError>(testing::StrEq("Bad.")));
  EXPECT_THAT(failing_with(std::logic_error("Odd.")),
              ThrowsMessage<std::runtime_error>(HasSubstr("failed: Odd.")));
  EXPECT_THAT(failing_with(std::bad_alloc()), testing::Throws<std::bad_alloc>());
}

TEST_F(Team, RanksOutOfStepFailRatherThanHang) {
  const auto drift = [&] {
    with_executor([&](Executor& executor) {
      if (is_last()) executor.should_stop();
    });
  };
  EXPECT_THAT(drift, ThrowsMessage<std::runtime_error>(HasSubstr("out of step")));
}

TEST_F(Team, RanksWithDifferentJobsAreRefused) {
  EXPECT_THROW(run_together(ranks_, [] { ADD_FAILURE(); }, is_last() ? "this" : "that"), InputError);
}

}  // namespace
}  // namespace pathsum

int main(int argc, char** argv) {
  int thread_support = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_support);
  testing::InitGoogleMock(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
