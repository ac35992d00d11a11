#include "potential/formula.hpp"

#include <algorithm>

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

  std::vector<Term> outputs{formula.value.re, formula.value.im};
  outputs.resize(traits_.planes());
  values_ = compile_tape(formula.graph, outputs, traits_.dimensions);
  for (std::size_t plane = 0; plane < traits_.planes(); ++plane) {
    const std::vector<Term> gradient = formula.graph.gradient(outputs[plane], traits_.dimensions);
    outputs.insert(outputs.end(), gradient.begin(), gradient.end());
  }
  values_and_gradients_ = compile_tape(formula.graph, outputs, traits_.dimensions);

  traits_.has_steps = uses_any(values_, {Op::step, Op::floor});
  traits_.is_smooth = !traits_.has_steps && !uses_any(values_, {Op::abs, Op::min, Op::max});
  for (const Tape::Instruction& step : values_and_gradients_.code) {
    traits_.operations += step.op <= Op::product_sum ? 1 : operations_per_function;
  }
}

void FormulaPotential::evaluate(const PotentialBatch& batch) const {
  thread_local std::vector<const double*> inputs;
  thread_local std::vector<double*> outputs;
  inputs.clear();
  for (std::size_t i = 0; i < traits_.dimensions; ++i) inputs.push_back(batch.x[i]);
  outputs.assign(batch.value.begin(), batch.value.begin() + static_cast<std::ptrdiff_t>(traits_.planes()));
  if (!batch.gradient[0]) {
    run_tape(values_, inputs.data(), outputs.data(), batch.points);
    return;
  }
  for (std::size_t plane = 0; plane < traits_.planes(); ++plane) {
    const Rows<double> gradient = batch.gradient[plane];
    for (std::size_t i = 0; i < traits_.dimensions; ++i) outputs.push_back(gradient ? gradient[i] : nullptr);
  }
  run_tape(values_and_gradients_, inputs.data(), outputs.data(), batch.points);
}

}  // namespace pathsum
