#include "potential/tape.hpp"

#define PATHSUM_KERNEL_FILE "potential/tape_kernel.cpp"
#include "lanes/kernel.hpp"

PATHSUM_BEGIN_LANES

/// A core takes a whole slot at each instruction; on a GPU, the threads of a warp share it.
constexpr std::size_t points_at_once = one_path_a_thread ? 1 : tape_width;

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

PATHSUM_RARE_ROUTINE void apply_function(Op op, const double* a, const double* b, double* out) {
  for (std::size_t i = 0; i < points_at_once; i += Doubles::size) {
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
    for (std::size_t i = 0; i < points_at_once; i += Doubles::size) {
      store(fma(alpha * load(a + i), load(b + i), beta * load(c + i)), out + i);
    }
  } else if (step.op == Op::product) {
    PATHSUM_UNROLL
    for (std::size_t i = 0; i < points_at_once; i += Doubles::size) store(load(a + i) * load(b + i), out + i);
  } else if (step.op == Op::linear || step.op == Op::affine) {
    PATHSUM_UNROLL
    for (std::size_t i = 0; i < points_at_once; i += Doubles::size) {
      store(fma(alpha, load(a + i), beta * load(b + i)), out + i);
    }
  } else {
    apply_function(step.op, a, b, out);
  }
}

PATHSUM_LANE_FUNCTION void copy_slot(const double* from, double* to) {
  PATHSUM_UNROLL
  for (std::size_t i = 0; i < points_at_once; i += Doubles::size) store(load(from + i), to + i);
}

PATHSUM_LANE_ROUTINE void tape_kernel(const TapeRun& given) {
  const TapeRun task = given;  // a local copy can't be aliased by the stores
  for (const std::size_t column : ColumnGroups<points_at_once>(task.columns)) {
    double* slots = task.slots + (column - column % tape_width) * task.slot_count + column % tape_width;
    for (std::size_t i = 0; i < points_at_once; i += Doubles::size) store(Doubles(1.0), slots + i);
    for (std::size_t first = column; first < task.points; first += task.columns) {
      for (std::size_t i = 0; i < task.inputs.size(); ++i)
        copy_slot(task.inputs[i] + first, slots + (1 + i) * tape_width);
      for (const Tape::Instruction& step : task.code) execute(step, slots);
      for (std::size_t j = 0; j < task.output_slots.size(); ++j) {
        if (task.outputs[j] != nullptr)
          copy_slot(slots + task.output_slots[j] * tape_width, task.outputs[j] + first);
      }
    }
  }
}

PATHSUM_END_LANES

PATHSUM_KERNEL(launch_tape, TapeRun, tape_kernel);

#if PATHSUM_HOST_PASS
namespace pathsum {

void run_tape(const Tape& tape, const double* const* inputs, double* const* outputs, std::size_t points) {
  constexpr std::size_t most_device_slots = std::size_t{1} << 25;
  const std::size_t columns =
      Stream::current() == nullptr
          ? tape_width
          : round_up(std::min(points, most_device_slots / tape.slots + 1), tape_width);
  launch_tape({.code = {mirror(tape.code), tape.code.size()},
               .inputs = {mirror(inputs, tape.inputs), tape.inputs},
               .outputs = mirror(outputs, tape.outputs.size()),
               .output_slots = {mirror(tape.outputs), tape.outputs.size()},
               .points = points,
               .slots = static_cast<double*>(Stream::scratch(tape.slots * columns * sizeof(double))),
               .slot_count = tape.slots,
               .columns = columns});
}

}  // namespace pathsum
#endif
