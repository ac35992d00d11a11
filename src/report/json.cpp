#include <array>
#include <charconv>
#include <nlohmann/json.hpp>

#include "pathsum/report.hpp"
#include "report/fields.hpp"
#include "stats/estimates.hpp"
#include "store/problem_json.hpp"

namespace pathsum {
namespace {

using Json = nlohmann::ordered_json;

std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// Appends results as text. A tree of them would cost more than it did to compute them.
class Writer {
 public:
  Writer(std::string& text, double hbar) : text_(text), hbar_(hbar) {}

  void write(const Result& result) {
    text_ += '{';
    if (result.method != Method::automatic) field("method", name_of(result.method));
    if (result.point) {
      field("from", result.point->from);
      field("to", result.point->to);
      field("time", result.point->time);
    }
    field("beta", result.beta);
    field("temperature", result.temperature);
    field("status", name_of(result.status));
    field("warnings", result.warnings);
    field("seconds", result.seconds);
    for (const Field& named : result_fields) field(named.key, result.*named.member);
    if (result.point && result.variational_bound)
      field("variational_free_energy", scaled(*result.variational_bound, -hbar_));
    if (result.point && !result.kernel) field("kernel", HUGE_VAL);
    unless_empty("levels", result.levels);
    unless_empty("observables", result.observables);
    unless_empty("density", result.density);
    field("effective_fraction", result.effective_fraction);
    field("paths", result.paths);
    field("slices", result.slices);
    field("neurons", result.neurons);
    field("relative_sum_error", result.relative_sum_error);
    field("train_rmse", result.train_rmse);
    field("test_rmse", result.test_rmse);
    unless_empty("loss_history", result.loss_history);
    field("projection_beta", result.projection_beta);
    unless_empty("grid_points", result.grid_points);
    text_ += '}';
  }

 private:
  void separate() {
    if (text_.back() != '{' && text_.back() != '[') text_ += ',';
  }

  template <class T>
  void field(std::string_view key, const T& value) {
    separate();
    write(key);
    text_ += ':';
    write(value);
  }

  template <class T>
  void field(std::string_view key, const std::optional<T>& value) {
    if (value) field(key, *value);
  }

  template <class T>
  void unless_empty(std::string_view key, const std::vector<T>& items) {
    if (!items.empty()) field(key, items);
  }

  /// One of our own words, which needs no escapes.
  void write(std::string_view word) { text_.append(1, '"').append(word) += '"'; }
  void write(const std::string& sentence) { text_ += compact(sentence); }
  void write(std::integral auto count) { text_ += std::to_string(count); }

  /// What a double can't hold is null.
  void write(double number) {
    std::array<char, 32> buffer{};
    const std::string_view digits(buffer.data(), std::to_chars(buffer.data(), &buffer.back(), number).ptr);
    text_ += std::isfinite(number) ? digits : "null";
    // Readers take a number without a point for an integer.
    if (std::isfinite(number) && number == std::trunc(number) && digits.find('e') == std::string_view::npos)
      text_ += ".0";
  }

  template <class T>
  void write(const std::vector<T>& items) {
    text_ += '[';
    for (const T& item : items) {
      separate();
      write(item);
    }
    text_ += ']';
  }

  void write(const Estimate& estimate, const std::optional<std::string>& formula = {}) {
    text_ += '{';
    field("formula", formula);
    field("value", estimate.value);
    field("imag", estimate.imag);
    field("error", estimate.error());
    field("statistical", estimate.statistical);
    field("systematic", estimate.systematic);
    text_ += '}';
  }

  void write(const Observable& observable) { write(observable.mean, observable.formula); }

  void write(const Density& density) {
    text_ += '{';
    field("x", density.x);
    field("value", density.value);
    field("error", density.error);
    unless_empty("imag", density.imag);
    text_ += '}';
  }

  std::string& text_;
  double hbar_;
};

Json as_json(const Problem& problem) {
  if (problem.potential.empty() && !problem.table && !problem.surface && !problem.callback)
    return Json::object();
  Json out =
      Json::parse(problem_to_json(problem, false).dump(-1, ' ', false, Json::error_handler_t::replace));
  const Units units(problem);
  if (units.energy.empty()) return out;
  out["unit_names"] = {{"energy", units.energy},    {"length", units.length},
                       {"mass", units.mass},        {"temperature", units.temperature()},
                       {"beta", units.beta()},      {"time", units.time()},
                       {"entropy", units.entropy()}};
  return out;
}

}  // namespace

std::string_view version() { return PATHSUM_VERSION; }

std::string to_json(const Report& report) {
  std::string text =
      compact({{"version", version()}, {"problem", as_json(report.problem)}, {"seed", report.seed}});
  text.pop_back();
  text += ",\"results\":[";
  Writer writer(text, report.problem.hbar);
  for (const Result& result : report.results) {
    text += &result == report.results.data() ? "\n" : ",\n";
    writer.write(result);
  }
  text += "]}\n";
  return text;
}

}  // namespace pathsum
