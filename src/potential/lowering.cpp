#include "potential/lowering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>
#include <ranges>

#include "potential/syntax.hpp"

namespace pathsum {
namespace {

using Kind = Syntax::Kind;

constexpr std::array<std::pair<std::string_view, Op>, 12> plain_functions{{{"exp", Op::exp},
                                                                           {"log", Op::log},
                                                                           {"sqrt", Op::sqrt},
                                                                           {"abs", Op::abs},
                                                                           {"sin", Op::sin},
                                                                           {"cos", Op::cos},
                                                                           {"sinh", Op::sinh},
                                                                           {"cosh", Op::cosh},
                                                                           {"tanh", Op::tanh},
                                                                           {"atan", Op::atan},
                                                                           {"erf", Op::erf},
                                                                           {"step", Op::step}}};

/// The number, from 1, of the coordinate that a name such as y or x12 stands for.
std::optional<double> coordinate_number(std::string_view name) {
  if (name == "x" || name == "y" || name == "z") return name[0] - 'x' + 1;
  if (!name.starts_with('x') || name.find_first_not_of("0123456789", 1) != std::string_view::npos) return {};
  double number = HUGE_VAL;
  std::from_chars(name.data() + 1, name.data() + name.size(), number);
  return number;
}

class Lowering {
 public:
  Lowering(std::string_view text, const Parameters& parameters, LoweredFormula& out)
      : text_(text), parameters_(parameters), out_(out), algebra_(out.graph) {}

  ComplexTerm lower(const Syntax& node) {
    // A complex function or a high power is one operation as written, but dozens in the graph.
    if (++size_ > max_expanded_size || out_.graph.nodes().size() > max_expanded_size) throw too_large(node);
    const ComplexTerm value = lower_unchecked(node);
    if (!std::isfinite(value.re.scale) || !std::isfinite(value.im.scale)) {
      throw error(node, "A value is undefined or not finite");
    }
    return value;
  }

 private:
  [[nodiscard]] InputError error(const Syntax& node, std::string_view problem,
                                 std::string_view advice = "") const {
    return formula_error(text_, node.offset, problem, advice);
  }

  [[nodiscard]] InputError too_large(const Syntax& node) const {
    return error(node, "The expansion grows too large",
                 fmt::format("; the limit is {} numbers, names and operations", max_expanded_size));
  }

  ComplexTerm lower_unchecked(const Syntax& node) {
    switch (node.kind) {
      case Kind::number: return {{node.number}, {}};
      case Kind::name: return name(node);
      case Kind::subscript:
        if (node.name != "x") throw error(node, fmt::format("'{}' can't take an index", node.name));
        return coordinate(node, whole_number(node.operands[0], "An index"));
      case Kind::call: return call(node);
      case Kind::negation: return ComplexAlgebra::scaled(lower(node.operands[0]), -1.0);
      case Kind::power: {
        const ComplexTerm base = lower(node.operands[0]);
        return algebra_.power(base, lower(node.operands[1]));
      }
      default: return chain(node);
    }
  }

  ComplexTerm chain(const Syntax& node) {
    ComplexTerm total{{node.kind == Kind::sum ? 0.0 : 1.0}, {}};
    for (const Syntax& operand : node.operands) {
      const ComplexTerm next = lower(operand);
      if (node.kind == Kind::sum) {
        total = algebra_.add(total, ComplexAlgebra::scaled(next, operand.inverted ? -1.0 : 1.0));
      } else {
        total = operand.inverted ? algebra_.divide(total, next) : algebra_.multiply(total, next);
      }
    }
    return total;
  }

  ComplexTerm name(const Syntax& node) {
    const auto index = std::find_if(indices_.rbegin(), indices_.rend(),
                                    [&](const auto& bound) { return bound.first == node.name; });
    if (index != indices_.rend()) return {{index->second}, {}};
    if (const auto number = coordinate_number(node.name)) return coordinate(node, *number);
    if (node.name == "pi") return {{std::numbers::pi}, {}};
    if (node.name == "i") return {{}, {1.0}};
    const auto parameter = parameters_.find(std::string(node.name));
    if (parameter == parameters_.end()) {
      throw error(node, fmt::format("Unknown name '{}'", node.name),
                  fmt::format("; give it a value with --set {}=...", node.name));
    }
    out_.parameters_used.insert(parameter->first);
    return {{parameter->second.real()}, {parameter->second.imag()}};
  }

  ComplexTerm coordinate(const Syntax& node, double number) {
    if (number < 1 || number > max_dimensions) {
      throw error(node, fmt::format("There is no coordinate {:g}", number),
                  fmt::format("; they are counted from 1 to a limit of {}", max_dimensions));
    }
    const auto count = static_cast<std::size_t>(number);
    out_.dimensions = std::max(out_.dimensions, count);
    return {out_.graph.coordinate(count - 1), {}};
  }

  double whole_number(const Syntax& node, std::string_view role) {
    const ComplexTerm value = lower(node);
    const double rounded = std::round(value.re.scale);
    if (!value.is_real_constant() || std::abs(value.re.scale - rounded) > 1e-9) {
      throw error(node, fmt::format("{} must be a constant whole number", role));
    }
    return rounded;
  }

  void require_arguments(const Syntax& node, std::size_t count) const {
    if (node.operands.size() == count) return;
    throw error(node, fmt::format("{} takes {} argument{}, not {},", node.name, count, count == 1 ? "" : "s",
                                  node.operands.size()));
  }

  [[nodiscard]] InputError needs_real(const Syntax& call) const {
    return error(call, fmt::format("{} needs a real argument", call.name));
  }

  Term real_argument(const Syntax& call, std::size_t which) {
    const ComplexTerm value = lower(call.operands[which]);
    if (!value.is_real()) throw needs_real(call);
    return value.re;
  }

  ComplexTerm call(const Syntax& node) {
    if (node.name == "sum") return indexed_sum(node);
    if (node.name == "min" || node.name == "max") return extremum(node);
    if (node.name == "mod") return modulo(node);
    const auto* function =
        std::ranges::find(plain_functions, node.name, &std::pair<std::string_view, Op>::first);
    if (function == plain_functions.end() && node.name != "tan") {
      throw error(node, fmt::format("Unknown function '{}'", node.name),
                  "; there are exp, log, sqrt, abs, sin, cos, tan, sinh, cosh, tanh, atan, erf, min, max, "
                  "step, mod and sum");
    }
    require_arguments(node, 1);
    const ComplexTerm argument = lower(node.operands[0]);
    if (node.name == "tan") return algebra_.tan(argument);
    const std::optional<ComplexTerm> value = algebra_.apply(function->second, argument);
    if (!value) throw needs_real(node);
    return *value;
  }

  ComplexTerm extremum(const Syntax& node) {
    if (node.operands.size() < 2) require_arguments(node, 2);
    Term best = real_argument(node, 0);
    for (std::size_t i = 1; i < node.operands.size(); ++i) {
      best = out_.graph.apply(node.name == "min" ? Op::min : Op::max, best, real_argument(node, i));
    }
    return {best, {}};
  }

  ComplexTerm modulo(const Syntax& node) {
    require_arguments(node, 2);
    Graph& graph = out_.graph;
    const Term value = real_argument(node, 0);
    const Term period = real_argument(node, 1);
    const Term turns = graph.apply(Op::floor, graph.divide(value, period));
    return {graph.subtract(value, graph.multiply(period, turns)), {}};
  }

  ComplexTerm indexed_sum(const Syntax& node) {
    require_arguments(node, 4);
    if (node.operands[0].kind != Kind::name) throw error(node.operands[0], "A sum's index must be a name");
    const double first = whole_number(node.operands[1], "A sum's bound");
    const double count = whole_number(node.operands[2], "A sum's bound") - first + 1;
    if (count > static_cast<double>(max_expanded_size - size_)) throw too_large(node);
    ComplexTerm total;
    for (long step = 0; step < std::lround(std::max(count, 0.0)); ++step) {
      indices_.emplace_back(node.operands[0].name, first + static_cast<double>(step));
      total = algebra_.add(total, lower(node.operands[3]));
      indices_.pop_back();
    }
    return total;
  }

  std::string_view text_;
  const Parameters& parameters_;
  LoweredFormula& out_;
  ComplexAlgebra algebra_;
  std::vector<std::pair<std::string_view, double>> indices_;
  std::size_t size_ = 0;
};

}  // namespace

LoweredFormula lower_formula(std::string_view text, const Parameters& parameters) {
  for (const auto& [name, value] : parameters) {
    if (name == "pi" || name == "i" || coordinate_number(name)) {
      throw InputError(fmt::format("'{}' already has a meaning in formulas, so it can't be set.", name));
    }
  }
  LoweredFormula formula;
  formula.value = Lowering(text, parameters, formula).lower(parse_formula(text));
  return formula;
}

std::complex<double> evaluate_constant(const std::string& formula, const Parameters& parameters) {
  const LoweredFormula lowered = lower_formula(formula, parameters);
  if (lowered.dimensions > 0) throw InputError(fmt::format("'{}' is not a constant.", formula));
  return {lowered.value.re.scale, lowered.value.im.scale};
}

}  // namespace pathsum
