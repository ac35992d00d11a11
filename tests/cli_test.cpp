#include <nlohmann/json.hpp>

#include "pathsum/table.hpp"
#include "process.hpp"

namespace pathsum {
namespace {

using nlohmann::json;
using support::oscillator_log_kernel;
using support::oscillator_log_z;
using support::Outcome;
using support::run_command;
using testing::HasSubstr;

json results_of(std::vector<std::string> arguments) {
  arguments.emplace_back("--json");
  const Outcome outcome = run_command(arguments);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return json::parse(outcome.out).at("results");
}

double value_in(const json& result, const char* field) { return result.at(field).at("value").get<double>(); }

TEST(CommandLine, HelpListsTheCommandsAndTheirOptions) {
  const Outcome overview = run_command({"--help"});
  EXPECT_EQ(overview.status, 0);
  for (const char* command : {"kernel", "thermo", "ground"}) EXPECT_THAT(overview.out, HasSubstr(command));
  EXPECT_THAT(run_command({"thermo", "--help"}).out, HasSubstr("--temperature"));
}

TEST(CommandLine, PrintsATableAndNothingElseByDefault) {
  const Outcome outcome = run_command({"ground", "--potential", "x^4"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("0.66798"));
  EXPECT_EQ(outcome.err, "");
}

TEST(CommandLine, JsonHoldsOneResultPerTemperatureAndMethodInOrder) {
  const json results = results_of({"thermo", "--potential", "0.5*x^2", "--temperature", "1/2,1", "--method",
                                   "all", "--tolerance", "0.02"});
  ASSERT_GE(results.size(), 4U);
  EXPECT_EQ(results.front()["method"], "grid");
  EXPECT_EQ(results.back()["method"], "generator");
  for (std::size_t n = 0; n < results.size(); ++n) {
    const double beta = 2 * n < results.size() ? 2.0 : 1.0;
    EXPECT_EQ(results[n]["beta"], beta);
    EXPECT_EQ(results[n]["status"], "ok");
    EXPECT_NEAR(value_in(results[n], "log_z"), oscillator_log_z(beta).real(), 0.08);
    EXPECT_LE(results[n]["log_z"]["error"].get<double>(), 0.02);
  }
}

TEST(CommandLine, NumbersMayBeNegativeOrFormulas) {
  const json result = results_of({"kernel", "--potential", "0.5*m*w^2*x^2", "--set", "w=2", "--set", "m=1/4",
                                  "--mass", "m", "--from", "-1", "--to=-pi/2", "--time", "min(1,2)"})[0];
  EXPECT_NEAR(value_in(result, "log_kernel"),
              oscillator_log_kernel(-1.0, -std::numbers::pi / 2, 1.0, 2.0, 0.25).real(), 1e-6);
}

TEST(CommandLine, AKernelBeyondADoubleIsNullAndAPhaseIsReduced) {
  const json result = results_of(
      {"kernel", "--potential", "0.5*x^2 + 900 + 4*i", "--from", "0", "--to", "0", "--time", "1"})[0];
  EXPECT_TRUE(result.at("kernel").is_null());
  EXPECT_NEAR(result["log_kernel"]["imag"].get<double>(), 2.0 * std::numbers::pi - 4.0, 1e-6);
}

TEST(CommandLine, AnswersAFileOfPointsAndWritesCsv) {
  support::ScratchFolder folder;
  const Outcome outcome =
      run_command({"kernel", "--potential-file", folder.write("well.txt", "# harmonic\r\n0.5*x^2\r\n"),
                   "--points", folder.write("points.csv", "My points\nfrom;to;time\n0;1,5;2\n-1;1;0,5\n"),
                   "--output", folder.at("out.csv")});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("Skipped line 1"));
  const Table table = Table::read(folder.at("out.csv"));
  const std::vector<double> expected{2.0, oscillator_log_kernel(0.0, 1.5, 2.0).real(), 0.5,
                                     oscillator_log_kernel(-1.0, 1.0, 0.5).real()};
  EXPECT_THAT(table.numbers({table.column("time"), table.column("log_kernel")}),
              testing::Pointwise(testing::DoubleNear(1e-6), expected));
}

TEST(CommandLine, NeverOverwritesItsInput) {
  support::ScratchFolder folder;
  const std::string path = folder.write("well.txt", "x^2");
  EXPECT_EQ(run_command({"ground", "--potential-file", path, "--output", path}).status, 2);
  EXPECT_EQ(folder.read("well.txt"), "x^2");
}

TEST(CommandLine, BadInputGetsOneSentenceAndStatusTwo) {
  const std::pair<std::vector<std::string>, const char*> cases[]{
      {{"ground", "--potential", "x^^2"}, "column 3"},
      {{"ground"}, "--potential"},
      {{"ground", "--potential", "-x^2"}, "does not exist"},
      {{"ground", "--potential", "x^2", "--mass", "1,2"}, "2 entries"},
      {{"ground", "--potential", "x^2", "--mass", "0"}, "positive"},
      {{"ground", "--potential", "x^2", "--method", "magic"}, "magic"},
      {{"ground", "--potential", "x^2", "--seed", "-1"}, "--seed"},
      {{"ground", "--potential", "x^2", "--observable", "y"}, "coordinate 2"},
      {{"ground", "--potential", "x^2", "--colour", "red"}, "--colour"},
      {{"ground", "--potential", "x^2", "--device", "tpu"}, "cpu, cuda"},
      {{"fit", "--device", "cuda"}, "cpu alone"},
      {{"thermo", "--potential", "x^2", "--beta", "-1"}, "positive"},
      {{"thermo", "--potential", "x^2", "--beta", "1", "--temperature", "1"}, "exactly one"},
      {{"kernel", "--potential", "x^2", "--from", "0", "--to", "1"}, "--time"}};
  for (const auto& [arguments, cause] : cases) {
    SCOPED_TRACE(testing::PrintToString(arguments));
    const Outcome outcome = run_command(arguments);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1);
  }
}

TEST(CommandLine, SaysThatThereIsNoGpuRatherThanUseTheCpu) {
  const Outcome outcome = support::Process({"ground", "--potential", "x^2", "--device", "cuda"},
                                           {"/usr/bin/env", "CUDA_VISIBLE_DEVICES="})
                              .wait();
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("no usable GPU|no CUDA"));
}

TEST(CommandLine, AMissedToleranceGetsItsEstimateAndStatusThree) {
  const Outcome outcome = run_command({"thermo", "--potential", "x^4", "--beta", "6", "--method", "generator",
                                       "--slices", "4", "--tolerance", "0.02", "--json"});
  EXPECT_EQ(outcome.status, 3);
  const json result = json::parse(outcome.out)["results"][0];
  EXPECT_EQ(result["status"], "unreliable");
  EXPECT_TRUE(result.contains("log_z"));
  EXPECT_THAT(outcome.err, HasSubstr(result["warnings"].at(0).get<std::string>()));
}

TEST(CommandLine, CtrlCPrintsTheEstimateSoFar) {
  const support::Process process({"thermo", "--potential", "x^4", "--beta", "1", "--method", "generator",
                                  "--tolerance", "1e-7", "--max-seconds", "60", "--json"});
  process.interrupt();
  const Outcome outcome = process.wait();
  ASSERT_EQ(outcome.status, 3) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("nterrupted"));
  EXPECT_TRUE(json::parse(outcome.out)["results"][0].contains("log_z"));
}

}  // namespace
}  // namespace pathsum
