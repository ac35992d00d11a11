#include <nlohmann/json.hpp>

#include "process.hpp"

namespace pathsum {
namespace {

using nlohmann::json;
using support::Outcome;
using support::Process;
using testing::HasSubstr;
using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Words launcher(int ranks) {
  return {std::filesystem::path(PATHSUM_CLI).replace_filename("launch"), std::to_string(ranks)};
}

Outcome run_on(int ranks, const Words& arguments) { return Process(arguments, launcher(ranks)).wait(); }

/// More than one rank's output would not parse.
json digits_of(const Outcome& outcome) {
  json results = json::parse(outcome.out).at("results");
  for (json& result : results) result.erase("seconds");
  return results;
}

class MpiCommand : public testing::Test {
 protected:
  static void expect_same_digits(const Words& arguments) {
    const Outcome alone = support::run_command(arguments + Words{"--json"});
    ASSERT_EQ(alone.status, 0) << alone.err;
    for (const int ranks : {2, 4}) {
      const Outcome shared = run_on(ranks, arguments + Words{"--json"});
      ASSERT_EQ(shared.status, 0) << shared.err;
      EXPECT_EQ(digits_of(shared), digits_of(alone)) << ranks << " ranks";
    }
  }

  /// Runs on two ranks, and sends the second a signal once it is at work.
  Outcome run_and_signal(const Words& arguments, int signal) {
    const std::string script = R"(echo $$ > "$0$PMIX_RANK$PMI_RANK"; exec "$@")";
    const Process process(arguments, launcher(2) + Words{"sh", "-c", script, folder_.at("id")});
    for (int attempt = 0; attempt < 30'000 && !folder_.read("id1").ends_with('\n'); ++attempt) usleep(1000);
    support::signal_once_it_listens(std::stoi(folder_.read("id1")), signal);
    return process.wait();
  }

  [[nodiscard]] Words training() const {
    return {"train",
            "--potential",
            "x^4 - x^2",
            "--method",
            "generator",
            "--range",
            "-1:1",
            "--time",
            "1:1.2",
            "--save",
            folder_.at("model.json")};
  }

  support::ScratchFolder folder_;
  std::string points_ =
      folder_.write("points.csv", "from,to,time\n0,1,1\n-1,1,1.2\n0,0,1\n1,1,1.1\n0,-1,1\n");
  Words endless_{"thermo",   "--potential", "x^4",         "--beta", "1",
                 "--method", "generator",   "--tolerance", "1e-7",   "--json"};
};

TEST_F(MpiCommand, TrainingAndSamplingGiveTheDigitsOfOneProcess) {
  expect_same_digits({"thermo", "--beta", "3,4", "--tolerance", "0.01", "--observable", "x1*x2",
                      "--potential",
                      "sum(k, 1, 4, 0.25*x[k]^4 - 0.75*x[k]^2 + 0.25*(x[mod(k, 4) + 1] - x[k])^2)"});
}

TEST_F(MpiCommand, LearningFromAnnealedPathsAndJoiningThemGiveTheDigitsOfOneProcess) {
  expect_same_digits(
      {"thermo", "--beta", "1", "--potential", "0.02*sum(k, 1, 5, x[k]^2) - 18*exp(-sum(k, 1, 5, x[k]^2))"});
}

TEST_F(MpiCommand, AListOfPointsGivesTheDigitsOfOneProcess) {
  expect_same_digits({"kernel", "--potential", "x^4 - x^2 + 0.2*i*x", "--points", points_, "--method",
                      "generator", "--tolerance", "0.01"});
}

TEST_F(MpiCommand, AnExpansionGivesTheDigitsOfOneProcess) {
  expect_same_digits({"train", "--potential", "x^4 - x^2", "--range", "-1:1", "--time", "1:1.2",
                      "--tolerance", "0.05", "--save", folder_.at("model.json")});
}

TEST_F(MpiCommand, ASavedGeneratorGivesTheDigitsOfOneProcess) {
  expect_same_digits(training() + Words{"--tolerance", "0.02"});
  expect_same_digits(
      {"kernel", "--model", folder_.at("model.json"), "--points", points_, "--tolerance", "0.01"});
  EXPECT_EQ(folder_.file_count(), 2);
}

TEST_F(MpiCommand, OnlyTheFirstRankReadsAndWrites) {
  const Outcome outcome = Process({"ground", "--potential-file", "/dev/stdin", "--output", "/dev/stderr"},
                                  launcher(2), folder_.write("well.txt", "x^4"))
                              .wait();
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("0.66798"));
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 2);
}

TEST_F(MpiCommand, BadInputGetsTheOneSentenceOfOneProcess) {
  for (const Words& arguments :
       {Words{"ground", "--potential", "x^^2"},
        {"ground", "--potential-file", folder_.at("missing")},
        {"ground", "--potential", "x^2", "--output", folder_.at("missing/out.csv")}}) {
    const Outcome outcome = run_on(3, arguments);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, testing::StartsWith(support::run_command(arguments).err));
    EXPECT_EQ(outcome.err.rfind("pathsum: "), 0) << outcome.err;
  }
}

TEST_F(MpiCommand, DifferentCommandsAreRefusedUnlessTheRanksAreAlone) {
  const Words own_seed{"sh", "-c", R"(exec "$0" "$@" --seed "$PMIX_RANK$PMI_RANK")"};
  const Words arguments{"ground", "--potential", "x^4", "--json"};
  EXPECT_THAT(Process(arguments, launcher(2) + own_seed).wait().err, HasSubstr("PATHSUM_ALONE=1"));
  const Outcome apart = Process(arguments, launcher(2) + Words{"env", "PATHSUM_ALONE=1"} + own_seed).wait();
  EXPECT_THAT(apart.out, testing::AllOf(HasSubstr(R"("seed":0)"), HasSubstr(R"("seed":1)")));
}

TEST_F(MpiCommand, TheTimeLimitEndsAllRanksWithTheEstimateSoFar) {
  const Outcome outcome = run_on(3, endless_ + Words{"--max-seconds", "0.3"});
  ASSERT_EQ(outcome.status, 3) << outcome.err;
  EXPECT_THAT(digits_of(outcome)[0]["warnings"].dump(), HasSubstr("--max-seconds"));
}

TEST_F(MpiCommand, ASignalToOneRankEndsAllWithTheEstimateSoFar) {
  const Outcome outcome = run_and_signal(endless_ + Words{"--max-seconds", "60"}, SIGUSR1);
  ASSERT_EQ(outcome.status, 3) << outcome.err;
  EXPECT_THAT(digits_of(outcome)[0]["warnings"].dump(), HasSubstr("interrupted"));
}

TEST_F(MpiCommand, AKilledRankEndsTheRunAndLeavesACheckpointThatResumes) {
  ASSERT_EQ(run_on(2, training() + Words{"--max-seconds", "1e-6"}).status, 3);
  EXPECT_NE(run_and_signal(training() + Words{"--resume", "--tolerance", "1e-5"}, SIGKILL).status, 0);
  const std::string checkpoint = folder_.read("model.json.checkpoint");
  ASSERT_TRUE(json::accept(checkpoint));
  const Words resumed = training() + Words{"--resume", "--tolerance", "0.02", "--json"};
  const Outcome shared = run_on(3, resumed);
  ASSERT_EQ(shared.status, 0) << shared.err;
  folder_.write("model.json.checkpoint", checkpoint);
  EXPECT_EQ(digits_of(shared), digits_of(support::run_command(resumed)));
}

}  // namespace
}  // namespace pathsum
