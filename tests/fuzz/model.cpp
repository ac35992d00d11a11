// A model file is refused with an InputError, or can be asked a question and saved again.
#include "pathsum/model.hpp"

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <random>

#include "pathsum/fit.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace {

using namespace pathsum;
using nlohmann::json;

Options briefly() { return {.tolerance = 0.1, .max_seconds = 0.01, .threads = 1}; }

void use_model(const std::string& text) {
  const Model model = Model::from_json(text);
  static_cast<void>(model.to_json());
  KernelPoint point{.time = model.range().time.high};
  for (const Interval& range : model.range().positions) {
    point.from.push_back(range.low);
    point.to.push_back(0.5 * (range.low + range.high));
  }
  static_cast<void>(model.kernel({point}, {}, briefly()));
}

void use_regressor(const std::string& text) {
  const Regressor regressor = Regressor::from_json(text);
  static_cast<void>(regressor.to_json());
  static_cast<void>(regressor.predict(std::vector(regressor.input_names().size(), 0.5), briefly()));
}

/// Changes one value, or the length of one list. Changed bytes would seldom be JSON at all.
void damage(json& node, std::minstd_rand& random) {
  if (node.is_structured() && !node.empty()) {
    const auto child = std::next(node.begin(), static_cast<std::ptrdiff_t>(random() % node.size()));
    const auto choice = random() % 12;
    if (choice == 0) {
      node.erase(child);
    } else if (choice == 1 && node.is_array()) {
      node.push_back(json(*child));
    } else {
      damage(*child, random);
    }
    return;
  }
  static const json oddities = json::parse(
      R"([0, 1, 2, 3, -1, 17, 4096, 2147483647, 4294967296, 18446744073709551615, 0.5, 1e-320, 1e30, 1e308,
          -1e308, null, true, false, "", "x", "x*y", "i*x", "mlp", "lstm", "feynmann", "generator", [], {}])");
  node = oddities[random() % oddities.size()];
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  json document = json::parse(data, data + size, nullptr, false);
  if (random() % 8 == 0 || !document.contains("model")) return LLVMFuzzerMutate(data, size, max_size);
  damage(document["model"], random);
  const std::string text = document.dump();
  if (text.size() > max_size) return size;
  std::ranges::copy(text, data);
  return text.size();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  for (const auto use : {use_model, use_regressor}) {
    try {
      use(text);
    } catch (const InputError&) {
      continue;
    }
  }
  return 0;
}
