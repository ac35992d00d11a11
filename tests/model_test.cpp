#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "pathsum/pathsum.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

using support::covers;
using support::is_ok;
using support::refusal;
using testing::HasSubstr;

Problem quartic() { return {.potential = "x^2/2 + x^4/4"}; }
TrainingRange unit_range() { return {.positions = {{-1.5, 1.5}}, .time = {0.5, 1.0}}; }
Options sampling(double tolerance) { return {.method = Method::generator, .tolerance = tolerance}; }
Model saved_sample(const char* name = "model-generator-v1.json") {
  return Model::load(std::filesystem::path(PATHSUM_TEST_DATA) / name);
}

std::complex<double> exact_log_kernel(const Problem& problem, const KernelPoint& point) {
  return kernel(problem, {point}, {.method = Method::grid})[0].log_kernel->number();
}

void expect_quartics_kernels(const Model& model) {
  const std::vector<KernelPoint> points{{{-1.5}, {1.0}, 0.5}, {{0.2}, {0.2}, 1.0}, {{1.5}, {1.4}, 0.77}};
  const std::vector<Result> results = model.kernel(points, {}, {.tolerance = 0.002});
  for (std::size_t p = 0; p < points.size(); ++p) {
    EXPECT_TRUE(is_ok(results[p]));
    EXPECT_TRUE(covers(results[p].log_kernel, exact_log_kernel(quartic(), points[p])));
    EXPECT_GT(results[p].effective_fraction, 0.8);
  }
}

TEST(SavedGenerator, AnswersAnywhereInItsRangeAfterARoundTrip) {
  const Model model = train(quartic(), unit_range(), sampling(0.02));
  EXPECT_TRUE(is_ok(model.training()));
  const Model loaded = Model::from_json(model.to_json());
  EXPECT_EQ(loaded.to_json(), model.to_json());
  expect_quartics_kernels(loaded);
}

TEST(SavedGenerator, RefusesAVeryLongTimeAtOnce) {
  EXPECT_THAT(
      refusal([] { train(quartic(), {.positions = {{-1.0, 1.0}}, .time = {1e5, 2e5}}, sampling(0.02)); }),
      HasSubstr("too long"));
}

TEST(SavedGenerator, FormatVersionOneStillOpens) { expect_quartics_kernels(saved_sample()); }

TEST(SavedGenerator, FormatVersionTwoStillOpens) {
  expect_quartics_kernels(saved_sample("model-generator-v2.json"));
}

TEST(SavedGenerator, AnUpgradedNetworkKeepsWhatItHadLearned) {
  const Model upgraded = saved_sample("model-generator-feynmann-v1.json");
  const KernelPoint point{{-1.4, 1.0}, {1.2, 0.3}, 0.9};
  const Result result = Model::from_json(upgraded.to_json()).kernel({point}, {}, {.tolerance = 0.002})[0];
  EXPECT_TRUE(covers(result.log_kernel,
                     exact_log_kernel({.potential = "x^2/2 + x^4/4 + y^2 + 0.3*x*y + 0.1*y^4"}, point)));
  EXPECT_GT(result.effective_fraction, 0.99);
}

TEST(SavedGenerator, RefusesWhatItWasNotTrainedFor) {
  const Model model = saved_sample();
  EXPECT_THAT(refusal([&] { return model.kernel({{{2.0}, {0.0}, 1.0}}); }),
              HasSubstr("outside the model's trained range"));
  EXPECT_THAT(refusal([&] { return model.kernel({{{0.0}, {0.0}, 1.1}}); }),
              HasSubstr("outside the model's trained range"));
  EXPECT_THAT(refusal([&] { return model.kernel({{{0.0}, {0.0}, 1.0}}, {.mass = std::vector{2.0}}); }),
              HasSubstr("mass"));
}

TEST(ModelFile, ATruncatedForeignNewerOrDamagedFileIsRefused) {
  const std::string text = saved_sample().to_json();
  const auto opened = [](const std::string& contents) {
    return refusal([&] { return Model::from_json(contents); });
  };
  const auto edited = [&](const char* pointer, const nlohmann::json& value) {
    nlohmann::json document = nlohmann::json::parse(text);
    document[nlohmann::json::json_pointer(pointer)] = value;
    return opened(document.dump());
  };
  EXPECT_THAT(opened(text.substr(0, text.size() / 2)), HasSubstr("truncated"));
  EXPECT_THAT(opened(R"({"weights": [1, 2]})"), HasSubstr("not a pathsum model"));
  EXPECT_THAT(opened(std::string(100'000, '[')), HasSubstr("nested"));
  EXPECT_THAT(edited("/format_version", 99), HasSubstr("newer"));
  EXPECT_THAT(edited("/model/propagator/modes/0", 2.0), HasSubstr("damaged"));
  EXPECT_THAT(edited("/model/propagator/width", 17), HasSubstr("damaged"));
}

TEST(Checkpoints, AStoppedTrainingResumesWhereItWas) {
  const support::ScratchFolder folder;
  const Checkpoint checkpoint{folder.at("state"), true};
  Options stopping = sampling(0.02);
  stopping.interrupted = [polls = 0]() mutable { return ++polls > 1; };
  const Result stopped = train(quartic(), unit_range(), stopping, checkpoint).training();
  EXPECT_EQ(stopped.status, Status::unreliable);
  EXPECT_THAT(refusal([&] { train({.potential = "x^4"}, unit_range(), sampling(0.02), checkpoint); }),
              HasSubstr("another problem"));

  const Result resumed = train(quartic(), unit_range(), sampling(0.02), checkpoint).training();
  EXPECT_TRUE(is_ok(resumed));
  ASSERT_GT(resumed.loss_history.size(), stopped.loss_history.size());
  EXPECT_LT(resumed.loss_history[stopped.loss_history.size()], 0.7 * stopped.loss_history.front());
  EXPECT_EQ(folder.file_count(), 0);
}

TEST(Networks, EachIsUnbiasedWithABoundJustBelow) {
  const Problem problem{.potential = "x^4 - 2*x^2"};
  const KernelPoint point{{-1.0}, {1.0}, 1.5};
  const std::complex<double> exact = exact_log_kernel(problem, point);
  for (const NetworkKind network : {NetworkKind::mlp, NetworkKind::lstm, NetworkKind::feynmann}) {
    SCOPED_TRACE(name_of(network));
    const Result result =
        kernel(problem, {point}, {.method = Method::generator, .tolerance = 0.004, .network = network})[0];
    EXPECT_TRUE(covers(result.log_kernel, exact));
    EXPECT_THAT(exact.real() - result.variational_bound->value,
                testing::AllOf(testing::Gt(-0.02), testing::Lt(0.15)));
  }
}

TEST(Paths, TheirMeanWeightIsTheKernel) {
  const Problem problem{.potential = "x^4", .mass = {2.0}};
  const KernelPoint point{{0.0}, {1.0}, 1.0};
  const Paths drawn = paths(problem, point, 4000);
  double sum = 0.0;
  for (const double log_weight : drawn.log_weights) sum += std::exp(log_weight);
  EXPECT_NEAR(std::log(sum / 4000.0), exact_log_kernel(problem, point).real(), 0.02);
  const support::ScratchFolder folder;
  save_csv(drawn, folder.at("paths.csv"));
  EXPECT_EQ(folder.read("paths.csv"), to_csv(drawn));
  EXPECT_EQ(drawn.times.back(), 1.0);
  EXPECT_NEAR(drawn.positions.front(), 0.0, 1e-12);
  EXPECT_NEAR(drawn.positions.back(), 1.0, 1e-12);
}

TEST(Paths, CollapseOnTheLeastActionPathAsHbarVanishes) {
  // With V = x^4 / 2, the path x = 1 / (1 + t) has zero energy.
  const Paths drawn = paths({.potential = "x^4/2", .hbar = 1e-5}, {{1.0}, {0.5}, 1.0}, 20);
  for (std::size_t n = 0; n < drawn.positions.size(); ++n) {
    ASSERT_NEAR(drawn.positions[n], 1.0 / (1.0 + drawn.times[n % drawn.times.size()]), 0.01);
  }
}

TEST(GroundState, AGapNearTheToleranceIsInTheErrorBar) {
  const Problem tilted{.potential = "x^4/4 - 2*x^2 + 0.005*x"};
  const Result result = ground(tilted, sampling(0.005))[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.energy, ground(tilted)[0].energy->value));
}

TEST(GroundState, NeitherOfTwoEqualWellsIsDropped) {
  for (const std::uint64_t seed : {0, 1}) {
    const Result result = ground(
        {.potential = "0.05*x^4 - x^2"},
        {.method = Method::generator, .tolerance = 0.003, .seed = seed, .observables = {"step(x)"}})[0];
    EXPECT_TRUE(is_ok(result));
    EXPECT_TRUE(covers(result.observables[0].mean, 0.5));
  }
}

TEST(HardCases, WellsHiddenByARotationAreAllCounted) {
  const Problem rotated{.potential =
                            "((x1+x2+x3+x4)/2)^4/4 + ((x1+x2-x3-x4)/2)^4/4 + ((x1-x2+x3-x4)/2)^4/4 + "
                            "((x1-x2-x3+x4)/2)^4/4 - 2.5*sum(k, 1, 4, x[k]^2)"};
  const double one = thermo({.potential = "x^4/4 - 2.5*x^2"}, {2.0})[0].log_z->value;
  EXPECT_TRUE(covers(thermo(rotated, {2.0}, sampling(0.01))[0].log_z, 4.0 * one));
}

TEST(HardCases, AVanishingPhaseIsUnreliable) {
  Options options = sampling(0.01);
  options.interrupted = [polls = 0]() mutable { return ++polls > 12; };
  const Result result = kernel({.potential = "x^2/2 + 6*i*x"}, {{{0.0}, {0.0}, 4.0}}, options)[0];
  EXPECT_EQ(result.status, Status::unreliable);
  EXPECT_GT(result.log_kernel->error(), 0.1);
}

}  // namespace
}  // namespace pathsum
