#include "expansion/storage.hpp"

#include <algorithm>

#include "store/model_file.hpp"

namespace pathsum::expansion {
namespace {

using nlohmann::json;

constexpr int highest_power = 12;
constexpr std::size_t most_powers = 128;
constexpr std::size_t most_neurons = 1024;
constexpr std::size_t most_images = 16;

json list_of(const Vector& values) { return std::vector<double>(values.begin(), values.end()); }

/// Real and imaginary parts in turn.
json pairs_of(std::span<const Complex> values) {
  std::vector<double> parts;
  for (const Complex value : values) parts.insert(parts.end(), {value.real(), value.imag()});
  return parts;
}

const json& list_at(const json& object, const char* name, std::size_t least, std::size_t most) {
  const json& list = object.at(name);
  require_intact(list.is_array() && list.size() >= least && list.size() <= most,
                 std::string("the expansion's '") + name + "' has the wrong size");
  return list;
}

Vector read_numbers(const json& object, const char* name, Index count) {
  const auto values = list_at(object, name, count, count).get<std::vector<double>>();
  Vector numbers = Eigen::Map<const Vector>(values.data(), count);
  require_intact(numbers.allFinite(), std::string("the expansion's '") + name + "' is not finite");
  return numbers;
}

ComplexVector read_pairs(const json& object, const char* name, Index count) {
  const Vector parts = read_numbers(object, name, 2 * count);
  ComplexVector values(count);
  for (Index n = 0; n < count; ++n) values[n] = {parts[2 * n], parts[2 * n + 1]};
  return values;
}

Vector read_signs(const json& object, const char* name, Index count) {
  Vector signs = read_numbers(object, name, count);
  require_intact((signs.array().abs() == 1.0).all(), "a sign in the expansion is not 1 or -1");
  return signs;
}

json window_to_json(const GaussianSum& sum) {
  const Basis& basis = sum.basis;
  std::vector<int> powers;
  for (const Power& power : basis.powers) powers.insert(powers.end(), power.begin(), power.end());
  return {{"beta", {basis.beta.low, basis.beta.high}},
          {"centre", list_of(basis.centre)},
          {"scale", list_of(basis.scale)},
          {"powers", powers},
          {"own_powers", basis.own_powers},
          {"images", list_of(basis.images.reshaped())},
          {"level", list_of(sum.level)},
          {"shared", pairs_of({sum.shared.data(), static_cast<std::size_t>(sum.shared.size())})},
          {"own", pairs_of({sum.own.data(), static_cast<std::size_t>(sum.own.size())})},
          {"signs", list_of(sum.signs)}};
}

Basis read_basis(const json& window, Index dimensions) {
  const Index variables = 2 * dimensions;
  const Vector beta = read_numbers(window, "beta", 2);
  Basis basis{.dimensions = dimensions,
              .centre = read_numbers(window, "centre", variables),
              .scale = read_numbers(window, "scale", variables),
              .beta = {beta[0], beta[1]}};
  require_intact(beta[0] > 0.0 && beta[0] <= beta[1] && basis.scale.minCoeff() > 0.0,
                 "a time or a scale in the expansion is not positive");

  const std::size_t width = Power().size();
  basis.powers.resize(list_at(window, "powers", width, width * most_powers).size() / width);
  const Vector powers = read_numbers(window, "powers", static_cast<Index>(width * basis.powers.size()));
  const auto own_powers = window.at("own_powers").get<double>();
  require_intact(powers.minCoeff() >= 0.0 && powers.maxCoeff() <= highest_power && own_powers >= 1.0 &&
                     own_powers <= static_cast<double>(basis.powers.size()),
                 "a power in the expansion is out of range");
  basis.own_powers = static_cast<Index>(own_powers);
  for (Index n = 0; n < powers.size(); ++n) basis.powers[n / width][n % width] = static_cast<int>(powers[n]);

  const auto images =
      static_cast<Index>(list_at(window, "images", variables, variables * most_images).size()) / variables;
  basis.images = read_signs(window, "images", variables * images).reshaped(variables, images);
  return basis;
}

GaussianSum read_window(const json& window, Index dimensions, bool is_complex) {
  GaussianSum sum(read_basis(window, dimensions), is_complex);
  const auto neurons = static_cast<Index>(list_at(window, "signs", 1, most_neurons).size());
  const Index own = sum.basis.own_features();
  sum.signs = read_signs(window, "signs", neurons);
  sum.level = read_numbers(window, "level", sum.level.size());
  sum.shared = read_pairs(window, "shared", sum.basis.features());
  sum.own = read_pairs(window, "own", own * neurons).reshaped(own, neurons);
  return sum;
}

json oscillator_to_json(const Oscillator& term, const Region& region) {
  return {{"amplitude", pairs_of({&term.amplitude, 1})},
          {"energy", pairs_of({&term.energy, 1})},
          {"curvature", pairs_of(std::span(term.curvature).first(region.dimensions))},
          {"slope", pairs_of(std::span(term.slope).first(region.dimensions))},
          {"response", pairs_of(std::span(term.response).first(2 * region.parameters))}};
}

Oscillator read_oscillator(const json& object, const Region& region) {
  Oscillator term{.amplitude = read_pairs(object, "amplitude", 1)[0],
                  .energy = read_pairs(object, "energy", 1)[0]};
  const auto read_into = [&](const char* name, Index count, Complex* values) {
    std::copy_n(read_pairs(object, name, count).data(), count, values);
  };
  read_into("curvature", region.dimensions, term.curvature.data());
  read_into("slope", region.dimensions, term.slope.data());
  read_into("response", 2 * region.parameters, term.response.data());
  return term;
}

}  // namespace

json expansion_to_json(const Expansion& expansion) {
  const Region& region = expansion.region;
  json contents{{"recipe", name_of(expansion.oscillators ? Recipe::paper : Recipe::standard)},
                {"is_complex",
                 expansion.oscillators ? expansion.oscillators->is_complex : expansion.windows[0].is_complex},
                {"length", list_of(expansion.length.head(region.dimensions))},
                {"error_bars", expansion.accuracy.bars},
                {"largest_error", {expansion.accuracy.largest.value}}};
  for (const GaussianSum& sum : expansion.windows) contents["windows"].push_back(window_to_json(sum));
  if (!expansion.oscillators) return contents;
  contents["floor"] = list_of(expansion.oscillators->floor);
  for (const Oscillator& term : expansion.oscillators->terms)
    contents["oscillators"].push_back(oscillator_to_json(term, region));
  return contents;
}

Expansion expansion_from_json(const json& contents, Region region) {
  const Vector length = read_numbers(contents, "length", region.dimensions);
  const Vector bars = read_numbers(contents, "error_bars", Accuracy::bands.size());
  require_intact(length.minCoeff() > 0.0 && bars.minCoeff() >= 0.0,
                 "a length or an error bar in the expansion is out of range");
  require_intact(time_windows(region.beta).size() <= max_windows, "the expansion's time window is too wide");
  Expansion expansion{.length = padded(length)};
  region.low *= expansion.length;
  region.high *= expansion.length;
  expansion.region = region;
  std::ranges::copy(bars, expansion.accuracy.bars.begin());
  expansion.accuracy.largest.value = read_numbers(contents, "largest_error", 1)[0];

  const auto recipe = contents.at("recipe").get<std::string>();
  const auto is_complex = contents.at("is_complex").get<bool>();
  if (recipe == name_of(Recipe::paper)) {
    const Index floor_size = std::ssize(OscillatorSum::floor_powers(region.parameters));
    OscillatorSum sum{.is_complex = is_complex, .floor = read_numbers(contents, "floor", floor_size)};
    for (const json& term : list_at(contents, "oscillators", 2, most_neurons))
      sum.terms.push_back(read_oscillator(term, region));
    expansion.oscillators = std::move(sum);
    return expansion;
  }
  require_intact(recipe == name_of(Recipe::standard), "the expansion's recipe is unknown");
  double reached = region.beta.low;
  const auto meets = [&](double beta) { return std::abs(beta - reached) <= 1e-9 * reached; };
  for (const json& window : list_at(contents, "windows", 1, max_windows)) {
    const Interval beta =
        expansion.windows.emplace_back(read_window(window, region.dimensions, is_complex)).basis.beta;
    require_intact(meets(beta.low), "the expansion's windows do not cover its times");
    reached = beta.high;
  }
  require_intact(meets(region.beta.high), "the expansion's windows do not cover its times");
  return expansion;
}

}  // namespace pathsum::expansion
