#include "potential/tape.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "potential/tape_kernel.cpp"
#include <hwy/foreach_target.h>

#include "lanes/pack_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace pathsum::HWY_NAMESPACE {
namespace {

/// `value`, or a NaN where a or b is one: an undefined argument must not vanish in min or step.
PATHSUM_LANE_FUNCTION Doubles unless_undefined(Doubles value, Doubles a, Doubles b) {
  return select(a == a, select(b == b, value, b), a);
}

PATHSUM_LANE_FUNCTION Doubles function_of(Op op, Doubles a, Doubles b) {
  switch (op) {
    case Op::quotient: return a / b;
    case Op::power: return pow(a, b);
    case Op::atan2: return atan2(a, b);
    case Op::min: return unless_undefined(min(a, b), a, b);
    case Op::max: return unless_undefined(max(a, b), a, b);
    case Op::exp: return exp(a);
    case Op::log: return log(a);
    case Op::sqrt: return sqrt(a);
    case Op::abs: return abs(a);
    case Op::sin: return sin(a);
    case Op::cos: return cos(a);
    case Op::sinh: return sinh(a);
    case Op::cosh: return cosh(a);
    case Op::tanh: return tanh(a);
    case Op::atan: return atan(a);
    case Op::erf: return erf(a);
    case Op::step: return unless_undefined(select(a == 0.0, 0.5, select(a < 0.0, 0.0, Doubles(1.0))), a, a);
    default: return floor(a);
  }
}

HWY_NOINLINE void apply_function(Op op, const double* a, const double* b, double* out) {
  for (const std::size_t i : Columns<double>(tape_width)) {
    store(function_of(op, load(a + i), load(b + i)), out + i);
  }
}

PATHSUM_LANE_FUNCTION void execute(const Tape::Instruction& step, double* slots) {
  const double* a = slots + step.a * tape_width;
  const double* b = slots + step.b * tape_width;
  const double* c = slots + step.c * tape_width;
  double* out = slots + step.out * tape_width;
  const Doubles alpha = step.alpha;
  const Doubles beta = step.beta;
  if (step.op == Op::product_sum) {
    PATHSUM_UNROLL
    for (std::size_t i = 0; i < tape_width; i += Doubles::size) {
      store(fma(alpha * load(a + i), load(b + i), beta * load(c + i)), out + i);
    }
  } else if (step.op == Op::product) {
    PATHSUM_UNROLL
    for (std::size_t i = 0; i < tape_width; i += Doubles::size) store(load(a + i) * load(b + i), out + i);
  } else if (step.op == Op::linear || step.op == Op::affine) {
    PATHSUM_UNROLL
    for (std::size_t i = 0; i < tape_width; i += Doubles::size) {
      store(fma(alpha, load(a + i), beta * load(b + i)), out + i);
    }
  } else {
    apply_function(step.op, a, b, out);
  }
}

PATHSUM_LANE_FUNCTION void copy_slot(const double* from, double* to) {
  PATHSUM_UNROLL
  for (std::size_t i = 0; i < tape_width; i += Doubles::size) store(load(from + i), to + i);
}

}  // namespace

void tape_kernel(const Tape& tape, const double* const* inputs, double* const* outputs, std::size_t points,
                 double* slots) {
  for (const std::size_t i : Columns<double>(tape_width)) store(Doubles(1.0), slots + i);
  for (const std::size_t first : ColumnGroups<tape_width>(points)) {
    for (std::size_t i = 0; i < tape.inputs; ++i) copy_slot(inputs[i] + first, slots + (1 + i) * tape_width);
    for (const Tape::Instruction& step : tape.code) execute(step, slots);
    for (std::size_t j = 0; j < tape.outputs.size(); ++j) {
      if (outputs[j] != nullptr) copy_slot(slots + tape.outputs[j] * tape_width, outputs[j] + first);
    }
  }
}

}  // namespace pathsum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pathsum {

HWY_EXPORT(tape_kernel);

void run_tape(const Tape& tape, const double* const* inputs, double* const* outputs, std::size_t points) {
  thread_local Buffer<double> slots;
  if (slots.rows() < tape.slots) slots.reshape(tape.slots, tape_width);
  HWY_DYNAMIC_DISPATCH(tape_kernel)(tape, inputs, outputs, points, slots.data());
}

}  // namespace pathsum
#endif
