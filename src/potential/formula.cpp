#include "potential/formula.hpp"

#include <algorithm>

#include "potential/factoring.hpp"
#include "potential/lowering.hpp"

namespace pathsum {
namespace {

constexpr double operations_per_function = 12;

bool uses_any(const Tape& tape, std::initializer_list<Op> ops) {
  return std::ranges::any_of(
      tape.code, [&](const Tape::Instruction& step) { return std::ranges::count(ops, step.op) > 0; });
}

}  // namespace

FormulaPotential::FormulaPotential(std::string_view text, const Parameters& parameters) {
  LoweredFormula formula = lower_formula(text, parameters);
  parameters_used_ = std::move(formula.parameters_used);
  traits_.dimensions = std::max<std::size_t>(formula.dimensions, 1);
  traits_.is_complex = !formula.value.is_real();
  traits_.runs_on_gpu = true;

  Graph& graph = formula.graph;
  std::vector<Term> outputs{formula.value.re, formula.value.im};
  outputs.resize(traits_.planes());
  for (Term& value : outputs) value = factored(graph, value);
  values_ = compile_tape(graph, outputs, traits_.dimensions, traits_.planes());
  for (std::size_t plane = 0; plane < traits_.planes(); ++plane)
    std::ranges::copy(graph.gradient(outputs[plane], traits_.dimensions), std::back_inserter(outputs));
  values_and_gradients_ = compile_tape(graph, outputs, traits_.dimensions, traits_.planes());

  traits_.has_steps = uses_any(values_, {Op::step, Op::floor});
  traits_.is_smooth = !traits_.has_steps && !uses_any(values_, {Op::abs, Op::min, Op::max});
  traits_.is_polynomial =
      std::ranges::all_of(values_.code, [](const Tape::Instruction& step) { return step.op == Op::linear; });
  for (const Tape::Instruction& step : values_and_gradients_.code) {
    traits_.operations += step.op == Op::linear ? 1 : operations_per_function;
  }
}

void FormulaPotential::evaluate(const PotentialBatch& batch) const {
  run_tape(batch.gradient[0] ? values_and_gradients_ : values_, batch);
}

}  // namespace pathsum
