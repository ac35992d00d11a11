#include "report/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "report/fields.hpp"
#include "report/summary.hpp"
#include "solve/input.hpp"
#include "solve/verdict.hpp"

namespace pathsum {
namespace {

using Style = Series::Style;

constexpr std::size_t coordinates_shown = 3;
constexpr std::string_view ink = "#222";

std::string_view colour_of(Method method) {
  // Okabe and Ito's palette, which colour-blind readers can tell apart.
  constexpr std::array<std::string_view, 5> colours{"#555", "#0072b2", "#009e73", "#d55e00", "#555"};
  return colours.at(static_cast<std::size_t>(method));
}

std::string with_unit(std::string_view label, const std::string& unit) {
  return unit.empty() ? std::string(label) : fmt::format("{} / {}", label, unit);
}

class Figures {
 public:
  explicit Figures(const Report& report) : report_(report), units_(report.problem) {
    const std::string question = question_of(report.problem, report.results.front());
    const auto differs = [&](const Result& result) {
      return question_of(report.problem, result) != question;
    };
    first_ = {report.results.begin(), std::ranges::find_if(report.results, differs)};
  }

  std::vector<Plot> all() {
    if (!first_[0].density.empty() || first_[0].point) add_potentials();
    add_comparison();
    add_thermodynamics();
    add_kernels();
    for (const Result& result : first_) add_histories(result);
    return std::move(plots_);
  }

 private:
  [[nodiscard]] std::string coordinate_label(std::size_t i, std::size_t dimensions) const {
    return with_unit(dimensions == 1 ? "x" : fmt::format("x{}", i + 1), units_.length);
  }

  /// Where the cuts through V meet: the densities' peaks, or the start of a kernel.
  [[nodiscard]] Vector anchor(const System& system) const {
    Vector x = Vector::Zero(system.dimensions());
    for (Index i = 0; i < x.size() && first_[0].point; ++i) x[i] = first_[0].point->from[i];
    for (Index i = 0; i < x.size() && i < std::ssize(first_[0].density); ++i) {
      const Density& density = first_[0].density[i];
      x[i] = density.x[std::ranges::max_element(density.value) - density.value.begin()];
    }
    return x.cwiseQuotient(system.length);
  }

  [[nodiscard]] Interval extent(const System& system, Index i) const {
    if (const auto& point = first_[0].point) {
      const double margin = 1.5 * system.length[i] * std::sqrt(point->time / report_.problem.hbar);
      return {std::min(point->from[i], point->to[i]) - margin,
              std::max(point->from[i], point->to[i]) + margin};
    }
    const Density& density = first_[0].density[i];
    const double faint = 1e-4 * std::ranges::max(density.value);
    Interval range{HUGE_VAL, -HUGE_VAL};
    for (std::size_t p = 0; p < density.x.size(); ++p) {
      if (density.value[p] >= faint)
        range = {std::min(range.low, density.x[p]), std::max(range.high, density.x[p])};
    }
    return range;
  }

  void add_potentials() {
    const System system = make_system(report_.problem);
    const Index known = first_[0].point ? system.dimensions() : std::ssize(first_[0].density);
    for (Index i = 0; i < std::min<Index>(known, coordinates_shown); ++i) {
      const Interval range = extent(system, i);
      const Vector x = Vector::LinSpaced(241, range.low, range.high);
      Matrix points = anchor(system).replicate(1, x.size());
      points.row(i) = x / system.length[i];
      const ComplexVector values = system.evaluate(*system.potential, system.clamped(points));
      const Vector real = values.real();
      const Vector imaginary = values.imag();
      Plot plot{system.dimensions() == 1 ? "Potential" : fmt::format("Potential along coordinate {}", i + 1),
                coordinate_label(i, system.dimensions()), with_unit("energy", units_.energy)};
      plot.series.push_back({"V", ink, Style::line, {x.begin(), x.end()}, {real.begin(), real.end()}});
      if (system.traits().is_complex)
        plot.series.push_back(
            {"Im V", "#cc79a7", Style::line, {x.begin(), x.end()}, {imaginary.begin(), imaginary.end()}});
      if (!first_[0].point)
        add_states(plot, i, range, real.array().isFinite().select(real, HUGE_VAL).minCoeff(),
                   system.dimensions() == 1);
      plots_.push_back(std::move(plot));
    }
  }

  /// Densities stand on their energy, as in a textbook.
  void add_states(Plot& plot, Index i, const Interval& range, double bottom, bool shows_levels) const {
    const Result& main = first_[0];
    if (!main.energy) return;
    plot.title += shows_levels && !main.levels.empty() ? ", levels and density" : " and density";
    const double rise = std::abs(main.energy->value - bottom) / static_cast<double>(main.density.size());
    const double base = shows_levels ? main.energy->value : bottom + rise;
    double top = base + 6.0 * rise;
    for (std::size_t n = 0; shows_levels && n < main.levels.size(); ++n) {
      plot.series.push_back({n == 0 ? "levels" : "",
                             "#777",
                             Style::dashes,
                             {range.low, range.high},
                             std::vector(2, main.levels[n].value)});
      top = std::max(top, main.levels[n].value + 2.0 * rise);
    }
    plot.y_range = {bottom, top};
    const double scale = 0.45 * (top - base) / std::ranges::max(main.density[i].value);
    for (const Result& result : first_) {
      if (i >= std::ssize(result.density)) continue;
      Series series{fmt::format("{} density", name_of(result.method)), colour_of(result.method), Style::area};
      const Density& density = result.density[i];
      for (std::size_t p = 0; p < density.x.size(); ++p) {
        if (density.x[p] < range.low || density.x[p] > range.high) continue;
        series.x.push_back(density.x[p]);
        series.y.push_back(base + scale * density.value[p]);
      }
      plot.series.push_back(std::move(series));
    }
  }

  void add_comparison() {
    Plot plot{"The methods side by side, with one standard deviation"};
    plot.y_label = first_[0].point ? "ln K" : (first_[0].beta ? "ln Z" : with_unit("energy", units_.energy));
    for (const Result& result : first_) {
      const std::optional<Estimate>& estimate = leading(result);
      if (!estimate) continue;
      plot.series.push_back({"",
                             colour_of(result.method),
                             Style::dots,
                             {static_cast<double>(plot.categories.size())},
                             {estimate->value},
                             {estimate->error()}});
      plot.categories.emplace_back(name_of(result.method));
    }
    plots_.push_back(std::move(plot));
  }

  /// One series per method, of the results that have the field.
  template <class Abscissa>
  [[nodiscard]] std::vector<Series> by_method(std::optional<Estimate> Result::* field,
                                              Abscissa abscissa) const {
    std::vector<Series> list;
    for (const Method method : {Method::grid, Method::expansion, Method::generator}) {
      std::vector<std::array<double, 3>> points;
      for (const Result& result : report_.results) {
        const std::optional<Estimate>& estimate = result.*field;
        if (result.method == method && estimate)
          points.push_back({abscissa(result, points.size()), estimate->value, estimate->error()});
      }
      std::ranges::sort(points);
      Series series{std::string(name_of(method)), colour_of(method), Style::dots};
      for (std::size_t p = 0; p < points.size(); p += 1 + points.size() / 500) {
        series.x.push_back(points[p][0]);
        series.y.push_back(points[p][1]);
        series.error.push_back(points[p][2]);
      }
      if (!points.empty()) list.push_back(std::move(series));
    }
    return list;
  }

  void add_thermodynamics() {
    if (!first_[0].temperature || first_.size() == report_.results.size()) return;
    for (const Field& field : result_fields) {
      if (field.dimension != Dimension::entropy && field.key != "energy" && field.key != "free_energy")
        continue;
      plots_.push_back({fmt::format("The {} against temperature", field.label),
                        with_unit("temperature", units_.temperature()),
                        with_unit(field.label, unit_of(units_, field.dimension, first_[0])),
                        by_method(field.member, [](const Result& result, std::size_t) {
                          return result.temperature.value_or(0.0);
                        })});
    }
  }

  void add_kernels() {
    if (!first_[0].point || first_.size() == report_.results.size()) return;
    plots_.push_back({"The kernel at each point", "point", "K",
                      by_method(&Result::kernel,
                                [](const Result&, std::size_t n) { return static_cast<double>(n + 1); })});
  }

  void add_histories(const Result& result) {
    const std::string_view colour = colour_of(result.method);
    Plot paths{
        "Sample paths", "fraction of the time",
        coordinate_label(0, std::max(result.density.size(), result.point ? result.point->from.size() : 1))};
    for (const std::vector<double>& path : result.sample_paths) {
      const Vector time = Vector::LinSpaced(std::ssize(path), 0.0, 1.0);
      paths.series.push_back({"", colour, Style::thin_line, {time.begin(), time.end()}, path});
    }
    plots_.push_back(std::move(paths));

    std::vector<double> rounds(result.loss_history.size());
    std::iota(rounds.begin(), rounds.end(), 1.0);
    const std::string subject =
        result.method == Method::automatic ? "network" : std::string(name_of(result.method));
    if (rounds.size() > 1) {
      plots_.push_back({"Training of the " + subject,
                        "round",
                        result.method == Method::generator ? "variance of the log weight" : "loss",
                        {{"", colour, Style::line, rounds, result.loss_history}},
                        false,
                        true});
    }
    Series convergence{"", colour, Style::dots};
    for (const Checkmark& mark : result.convergence) {
      convergence.x.push_back(mark.paths);
      convergence.y.push_back(mark.value);
      convergence.error.push_back(mark.error);
    }
    plots_.push_back(
        {"Convergence of the " + subject, "paths", result.point ? "ln K" : "ln Z", {convergence}, true});
  }

  const Report& report_;
  Units units_;
  std::span<const Result> first_;  ///< The answers to the first question.
  std::vector<Plot> plots_;
};

}  // namespace

std::vector<Plot> figures_of(const Report& report) {
  return report.results.empty() ? std::vector<Plot>{} : Figures(report).all();
}

}  // namespace pathsum
