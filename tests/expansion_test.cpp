#include <nlohmann/json.hpp>

#include "pathsum/pathsum.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

using support::covers;
using support::refusal;
using testing::HasSubstr;

const Problem anharmonic{.potential = "0.5*x^2 + 0.1*x^4 + 0.2*x"};
const Problem double_well{.potential = "0.05*x^4 - x^2"};
const Options on_grid{.method = Method::grid, .tolerance = 1e-6};

Options to_within(double tolerance) { return {.method = Method::expansion, .tolerance = tolerance}; }

std::vector<KernelPoint> plane(double reach, double time) {
  std::vector<KernelPoint> points;
  for (int from = -4; from <= 4; ++from) {
    for (int to = from; to <= std::min(from + 2, 4); ++to)
      points.push_back({{reach * from / 4}, {reach * to / 4}, time});
  }
  return points;
}

/// The largest miss over the largest |K| among the points, whose error bars must cover the grid's values.
double largest_miss(const std::vector<Result>& found, const Problem& problem,
                    const std::vector<KernelPoint>& points) {
  const std::vector<Result> exact = kernel(problem, points, on_grid);
  double miss = 0.0;
  double peak = 0.0;
  for (std::size_t n = 0; n < points.size(); ++n) {
    EXPECT_TRUE(covers(found[n].kernel, exact[n].kernel->number())) << "at point " << n;
    miss = std::max(miss, std::abs(found[n].kernel->number() - exact[n].kernel->number()));
    peak = std::max(peak, std::abs(exact[n].kernel->number()));
  }
  return miss / peak;
}

const Model& two_windows() {
  static const Model model =
      train(anharmonic, {.positions = {{-2.0, 2.0}}, .time = {0.5, 1.5}}, to_within(0.01));
  return model;
}

std::filesystem::path sample(const std::string& recipe) {
  return std::filesystem::path(PATHSUM_TEST_DATA) / ("expansion-" + recipe + ".json");
}

std::vector<std::vector<double>> rows_of(const std::string& table) {
  std::vector<std::vector<double>> rows;
  std::istringstream lines(table.substr(table.find('\n') + 1));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream cells(line);
    rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, ',');) rows.back().push_back(std::stod(cell));
  }
  return rows;
}

TEST(Expansion, MeetsItsToleranceInEveryWindowAndSurvivesAFile) {
  const Model& model = two_windows();
  EXPECT_EQ(model.training().status, Status::ok);
  const Model loaded = Model::from_json(model.to_json());
  for (const double time : {0.5, 0.87, 1.5}) {
    const std::vector<KernelPoint> points = plane(2.0, time);
    EXPECT_LT(largest_miss(loaded.kernel(points), anharmonic, points), 0.01);
    EXPECT_EQ(loaded.kernel(points)[9].kernel->value, model.kernel(points)[9].kernel->value);
  }
  EXPECT_THAT(refusal([&] { (void)model.kernel(plane(2.0, 1.0), {.mass = {{2.0}}}); }), HasSubstr("mass"));
}

TEST(Expansion, EvaluatesManyPointsAsItDoesOne) {
  constexpr std::size_t count = 40'001;
  std::vector<double> from(count);
  std::vector<double> to(count);
  std::vector<double> time(count);
  for (std::size_t n = 0; n < count; ++n) {
    from[n] = 2.0 * std::sin(n);
    to[n] = 2.0 * std::sin(3 * n);
    time[n] = 1.0 + 0.5 * std::sin(7 * n);
  }
  std::vector<double> values(count);
  two_windows().evaluate(from, to, time, values);
  for (std::size_t n = 0; n < count; n += 2000)
    EXPECT_NEAR(values[n], two_windows().kernel({{{from[n]}, {to[n]}, time[n]}})[0].kernel->value, 1e-10);
}

TEST(Expansion, GivesTheSameDigitsOnAnyNumberOfThreads) {
  const auto value = [](int threads) {
    Options options = to_within(0.05);
    options.threads = threads;
    const Model model = train(anharmonic, {.positions = {{-2.0, 2.0}}, .time = {1.0, 1.0}}, options);
    return model.kernel({{{0.3}, {-0.5}, 1.0}})[0].kernel->value;
  };
  EXPECT_EQ(value(1), value(3));
}

TEST(Expansion, FitsAComplexPotentialWithAMassAndAnOffset) {
  const Problem problem{
      .potential = "(0.4 + 0.2*i)*x^2 + 0.3*i*x + 0.05*x^4 - 30", .mass = {2.0}, .hbar = 0.8};
  const Model model = train(problem, {.positions = {{-2.0, 2.0}}, .time = {1.0, 1.2}}, to_within(0.01));
  EXPECT_LT(largest_miss(model.kernel(plane(2.0, 1.1)), problem, plane(2.0, 1.1)), 0.01);
}

TEST(Expansion, TrainsOverAParameter) {
  Problem problem{.potential = "0.5*x^2 + a*x^4"};
  const Model model =
      train(problem, {.positions = {{-2.0, 2.0}}, .time = {1.0, 1.0}, .parameters = {{"a", {0.05, 0.2}}}},
            to_within(0.02));
  problem.parameters["a"] = 0.08;
  const std::vector<KernelPoint> points = plane(2.0, 1.0);
  EXPECT_LT(largest_miss(model.kernel(points, {.parameters = problem.parameters}), problem, points), 0.02);
}

TEST(Expansion, SaysSoWhenTooFewNeuronsMissTheTolerance) {
  Options options = to_within(0.01);
  options.neurons = 1;
  const Problem tilted{.potential = "0.1*x^4 - x^2 + 0.05*x"};
  const Model model = train(tilted, {.positions = {{-4.0, 4.0}}, .time = {1.0, 1.0}}, options);
  EXPECT_EQ(model.training().status, Status::unreliable);
  EXPECT_GT(largest_miss(model.kernel(plane(4.0, 1.0)), tilted, plane(4.0, 1.0)), 0.01);
}

TEST(Expansion, ThePapersRecipeServesAnotherMassWithItsOwnErrorBars) {
  const Options options{.method = Method::expansion, .recipe = Recipe::paper, .neurons = 20};
  const Model model = train(double_well, {.positions = {{-6.0, 6.0}}, .time = {2.5, 3.0}}, options);
  EXPECT_EQ(model.training().status, Status::ok);
  EXPECT_LT(*model.training().relative_sum_error, 0.05);
  const std::vector<KernelPoint> points = plane(4.2, 3.0);
  EXPECT_LT(largest_miss(model.kernel(points), double_well, points), 0.1);
  Problem lighter = double_well;
  lighter.mass = {0.5};
  EXPECT_LT(largest_miss(model.kernel(points, {.mass = lighter.mass}), lighter, points), 0.15);
}

TEST(Expansion, AnswersOneKernelFarBelowThePeak) {
  const KernelPoint point{{-2.0}, {2.5}, 1.0};
  const Result found = kernel(anharmonic, {point}, to_within(0.005))[0];
  EXPECT_EQ(found.status, Status::ok);
  EXPECT_TRUE(covers(found.log_kernel, kernel(anharmonic, {point}, on_grid)[0].log_kernel->number()));
}

TEST(Expansion, ThermodynamicsAgreesWithTheGrid) {
  for (const char* potential : {"0.5*x^2 + 0.1*x^4 + 0.2*x", "(0.5 + 0.2*i)*x^2 + 3*i"}) {
    const Problem problem{.potential = potential, .mass = {1.5}};
    Options options = to_within(0.004);
    options.observables = {"x^2"};
    const Result found = thermo(problem, {1.5}, options)[0];
    options.method = Method::grid;
    const Result exact = thermo(problem, {1.5}, options)[0];
    EXPECT_EQ(found.status, Status::ok);
    for (const auto field :
         {&Result::log_z, &Result::energy, &Result::kinetic_energy, &Result::entropy, &Result::heat_capacity})
      EXPECT_TRUE(covers(found.*field, (exact.*field)->number(), 1e-5)) << potential;
    EXPECT_TRUE(covers(found.observables[0].mean, exact.observables[0].mean.number(), 1e-5));
  }
}

TEST(Expansion, FindsTheGroundStateOfNearlyDegenerateWellsAndOfCoupledCoordinates) {
  for (const char* potential : {"0.05*x^4 - x^2", "0.5*x^2 + y^2 + 0.4*x*y + 0.3*x"}) {
    const Problem problem{.potential = potential};
    Options options = to_within(0.005);
    options.observables = {"x^2"};
    const Result found = ground(problem, options)[0];
    options.method = Method::grid;
    const Result exact = ground(problem, options)[0];
    EXPECT_EQ(found.status, Status::ok);
    EXPECT_TRUE(covers(found.energy, exact.energy->value, 1e-5)) << potential;
    EXPECT_TRUE(covers(found.observables[0].mean, exact.observables[0].mean.value, 1e-4));
  }
}

TEST(ExpansionFile, VersionOneSamplesLoadAndGiveTheirValues) {
  const KernelPoint point{{0.3}, {-0.5}, 1.2};
  const double exact = kernel(anharmonic, {point}, on_grid)[0].kernel->value;
  for (const auto& [recipe, value] :
       {std::pair("default", 0.240670279307), std::pair("paper", 0.240034728191)}) {
    const Result found = Model::load(sample(recipe)).kernel({point})[0];
    EXPECT_NEAR(found.kernel->value, value, 1e-8);
    EXPECT_TRUE(covers(found.kernel, exact));
  }
}

TEST(ExpansionFile, TheTablesGiveTheModelsValuesByTheDocumentedFormulas) {
  const double a = 0.3;
  const double b = -0.5;
  const double time = 1.2;
  const Model fitted = Model::load(sample("default"));
  double total = 0.0;
  for (const std::vector<double>& row : rows_of(fitted.oscillator_table())) {
    const double m = 0.5 * (a + b);
    const double d = b - a;
    const std::array monomials{1.0, m, d, m * m, m * d, d * d};
    const double s = (2.0 * time - row[0] - row[1]) / (row[1] - row[0]);
    double exponent = 0.0;
    for (std::size_t n = 0; n + 3 < row.size(); ++n) {
      const std::size_t power = n / monomials.size();
      exponent += row[n + 3] * monomials[n % monomials.size()] * std::pow(s, power);
    }
    total += row[2] * std::exp(exponent);
  }
  EXPECT_NEAR(total, fitted.kernel({{{a}, {b}, time}})[0].kernel->value, 1e-10);

  const Model paper = Model::load(sample("paper"));
  total = 0.0;
  for (const std::vector<double>& row : rows_of(paper.oscillator_table())) {
    const double w = std::max(row[3], 1e-8);
    const double p = (a - row[4]) / row[2];
    const double q = (b - row[4]) / row[2];
    const double spring = w / std::sinh(w * time);
    total += row[0] * std::sqrt(spring / (2.0 * std::numbers::pi)) / row[2] *
             std::exp(-row[1] * time - 0.5 * spring * ((p * p + q * q) * std::cosh(w * time) - 2.0 * p * q));
  }
  EXPECT_NEAR(total, paper.kernel({{{a}, {b}, time}})[0].kernel->value, 1e-8);
}

TEST(ExpansionFile, EveryDamagedFieldIsRefused) {
  using nlohmann::json;
  for (const char* recipe : {"default", "paper"}) {
    const json whole = json::parse(Model::load(sample(recipe)).to_json());
    const json leaves = whole.flatten();
    int lists = 0;
    for (const auto& [path, value] : leaves.items()) {
      if (path.find("/propagator/") == std::string::npos || !path.ends_with("/0") || !value.is_number())
        continue;
      ++lists;
      for (const json& damage : {json::array(), json("x"), json(std::vector(5000, 1.0))}) {
        json damaged = whole;
        damaged[json::json_pointer(path).parent_pointer()] = damage;
        EXPECT_THAT(refusal([&] { (void)Model::from_json(damaged.dump()); }), HasSubstr("damaged")) << path;
      }
    }
    EXPECT_GT(lists, 10);
  }
}

}  // namespace
}  // namespace pathsum
