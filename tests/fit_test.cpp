#include "pathsum/fit.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "lanes/random.hpp"

namespace pathsum {
namespace {

using testing::HasSubstr;

/// Columns far from order one, so that a fit has to scale them.
Samples wave(std::size_t rows, bool is_complex = false) {
  Samples samples{{"a", "b"}, {"f"}};
  if (is_complex) samples.output_names.emplace_back("g");
  const std::vector<float> u = uniforms({}, 2 * rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const double phase = 7.0 * u[2 * row] * u[2 * row + 1];
    samples.inputs.insert(samples.inputs.end(), {1e6 + 50.0 * u[2 * row], 1e-9 * u[2 * row + 1]});
    samples.outputs.push_back(300.0 + 100.0 * std::cos(phase));
    if (is_complex) samples.outputs.push_back(100.0 * std::sin(phase));
  }
  return samples;
}

FitOptions small(int steps, NetworkKind network = NetworkKind::feynmann) {
  return {.network = network, .width = 12, .depth = 2, .action_width = 8, .steps = steps};
}

template <class Call>
std::string refusal(Call call) {
  try {
    call();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Fit, EitherNetworkLearnsRealAndComplexTargets) {
  for (const NetworkKind network : {NetworkKind::feynmann, NetworkKind::mlp}) {
    for (const bool is_complex : {false, true}) {
      FitOptions options = small(1500, network);
      options.is_complex = is_complex;
      const Regressor regressor = fit(wave(1500, is_complex), options, {.threads = 1});
      EXPECT_EQ(regressor.training().status, Status::ok);
      EXPECT_LT(regressor.training().test_rmse, 3.5);  // the outputs spread by about 70
      EXPECT_LT(regressor.training().loss_history.back(), 0.01 * regressor.training().loss_history.front());
      const std::vector<double> found = regressor.predict(std::vector{1e6 + 25.0, 0.4e-9});
      EXPECT_NEAR(found.front(), 300.0 + 100.0 * std::cos(1.4), 2.0);
      EXPECT_NEAR(found.back(), is_complex ? 100.0 * std::sin(1.4) : found.front(), 2.0);
    }
  }
}

TEST(Fit, DigitsDependOnTheSeedAndNotOnTheThreads) {
  const auto text = [](std::uint64_t seed, int threads) {
    return fit(wave(600), {.steps = 70}, {.seed = seed, .threads = threads}).to_json();
  };
  const std::string first = text(1, 1);
  EXPECT_TRUE(first == text(1, 4));
  EXPECT_FALSE(first == text(2, 1));
}

TEST(Fit, StopsEarlyOnNoiseAndSaysThatItLearnedNothing) {
  Samples samples = wave(300);
  const std::vector<float> noise = normals({.seed = 5}, 300);
  samples.outputs.assign(noise.begin(), noise.end());
  const Result result = fit(samples, small(2000), {.threads = 1}).training();
  EXPECT_LT(result.loss_history.size(), 80);
  EXPECT_EQ(result.status, Status::unreliable);
}

TEST(Fit, ReportsProgressAndKeepsItsBestWhenInterrupted) {
  double fraction = 0.0;
  const Result result = fit(wave(300), small(2000),
                            {.threads = 1,
                             .on_progress = [&](const Progress& progress) { fraction = progress.fraction; },
                             .interrupted = [&] { return fraction >= 0.2; }})
                            .training();
  EXPECT_NEAR(fraction, 0.2, 0.02);
  EXPECT_EQ(result.status, Status::unreliable);
  EXPECT_LT(result.test_rmse, 30.0);
}

TEST(Fit, ConstantColumnsDoNoHarm) {
  Samples samples{{"a", "b"}, {"f"}};
  for (int row = 0; row < 20; ++row) samples.inputs.insert(samples.inputs.end(), {0.1, 1.0 * row});
  samples.outputs.assign(20, 0.3);
  const Regressor regressor = fit(samples, small(20));
  EXPECT_EQ(regressor.training().status, Status::ok);
  EXPECT_EQ(Regressor::from_json(regressor.to_json()).predict(std::vector{0.1, 3.5})[0], 0.3);
}

TEST(Fit, RefusalsNameTheCause) {
  const auto with = [](const FitOptions& options) { return refusal([&] { fit(wave(20), options); }); };
  EXPECT_THAT(with({.network = NetworkKind::lstm}), HasSubstr("not lstm"));
  EXPECT_THAT(with({.is_complex = true}), HasSubstr("pairs"));
  EXPECT_THAT(with({.width = -3}), HasSubstr("width is -3"));
  EXPECT_THAT(with({.steps = 0}), HasSubstr("steps"));
  EXPECT_THAT(with({.trend_degree = 2}), HasSubstr("--surface"));
  EXPECT_THAT(refusal([] { fit(wave(9)); }), HasSubstr("at least 10 rows"));
  EXPECT_THAT(refusal([] { fit(wave(20, true), {.is_surface = true}); }), HasSubstr("one real output"));
  Samples samples = wave(20);
  samples.inputs[5] = NAN;
  EXPECT_THAT(refusal([&] { fit(samples); }), HasSubstr("Row 3, column 'b'"));
  samples = wave(20);
  samples.outputs.pop_back();
  EXPECT_THAT(refusal([&] { fit(samples); }), HasSubstr("19 rows"));
  samples.output_names = {"a"};
  EXPECT_THAT(refusal([&] { fit(samples); }), HasSubstr("twice"));
}

TEST(FitFile, KeepsEveryDigit) {
  for (const bool is_surface : {false, true}) {
    const Samples samples = wave(100);
    FitOptions options = small(30);
    options.is_surface = is_surface;
    const Regressor fitted = fit(samples, options);
    const Regressor loaded = Regressor::from_json(fitted.to_json());
    EXPECT_EQ(loaded.predict(samples.inputs), fitted.predict(samples.inputs));
    EXPECT_TRUE(loaded.to_json() == fitted.to_json());
  }
}

// Both samples are fits of f = a^2 + sqrt(b^2 + 0.01) on [-1, 1]^2.
const std::vector<std::string> saved_samples{PATHSUM_TEST_DATA "/fit-table-v1.json",
                                             PATHSUM_TEST_DATA "/fit-surface-v1.json"};

TEST(FitFile, VersionOneStillGivesItsValues) {
  const std::vector<double> points{0.3, -0.2, 1.5, 2.0};
  const std::vector<std::vector<double>> expected{{0.3242109976, 3.0586667912},
                                                  {0.3126488197, 15.6627655957}};
  for (std::size_t s = 0; s < saved_samples.size(); ++s) {
    const std::vector<double> found = Regressor::load(saved_samples[s]).predict(points);
    EXPECT_THAT(found, testing::Pointwise(testing::DoubleNear(1e-8), expected[s]));
    EXPECT_NEAR(found[0], 0.09 + std::sqrt(0.05), 0.03);
  }
}

TEST(FitFile, AnyDamagedFieldIsRefusedOrHarmless) {
  using nlohmann::json;
  for (const std::string& path : saved_samples) {
    const json whole = json::parse(Regressor::load(path).to_json());
    const json leaves = whole.at("model").flatten();
    for (const auto& [pointer, value] : leaves.items()) {
      const json::json_pointer field("/model" + pointer);
      if (whole.at(field.parent_pointer()).is_array() && field.back() != "0") continue;
      for (const json& damage : {json(), json(-1), json(0), json(1e300), json("x"), json::array()}) {
        json damaged = whole;
        damaged[field] = damage;
        const std::string outcome =
            refusal([&] { (void)Regressor::from_json(damaged.dump()).predict(std::vector{0.0, 5.0}); });
        EXPECT_THAT(outcome, testing::AnyOf("accepted", HasSubstr("damaged"))) << pointer;
      }
    }
    json shortened = whole;
    shortened["model"]["parameters"].erase(0);
    EXPECT_THAT(refusal([&] { Regressor::from_json(shortened.dump()); }), HasSubstr("wrong length"));
  }
}

}  // namespace
}  // namespace pathsum
