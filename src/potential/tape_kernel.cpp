#include "potential/tape.hpp"

#define PATHSUM_KERNEL_FILE "potential/tape_kernel.cpp"
#include "lanes/kernel.hpp"

PATHSUM_BEGIN_LANES

/// A core takes enough packs at each instruction to hide its decoding and the latency of the sum.
constexpr std::size_t tape_packs = one_path_a_thread ? 1 : 8;
constexpr std::size_t points_at_once = tape_packs * Doubles::size;
static_assert(column_block % points_at_once == 0);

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

template <Shape Of>
PATHSUM_LANE_FUNCTION Doubles plus_summand(Doubles sum, Doubles a, const double* b, Doubles alpha,
                                           Doubles beta) {
  switch (Of) {
    case Shape::linear: return fma(alpha, a, fma(beta, load(b), sum));
    case Shape::product: return fma(a, fma(alpha, load(b), beta), sum);
    case Shape::multiple: return fma(alpha, a, sum);
    case Shape::quadratic: return fma(a, fma(alpha, a, beta), sum);
    case Shape::odd_cubic: return fma(a, fma(alpha, a * a, beta), sum);
    case Shape::even_quartic: return fma(a * a, fma(alpha, a * a, beta), sum);
    default: {
      const Doubles stretch = fma(beta, load(b), a);
      return fma(alpha * stretch, stretch, sum);
    }
  }
}

/// The running sum of points_at_once points.
/// NOTE: with loops instead of the parameter pack, GCC keeps it in memory, at a third of the speed.
template <std::size_t... P>
class RunningSum {
 public:
  PATHSUM_LANE_FUNCTION explicit RunningSum(std::index_sequence<P...> /*packs*/)
      : sums_{(static_cast<void>(P), Doubles())...} {}

  PATHSUM_LANE_FUNCTION void add(const Tape::Instruction& step, const double* a, const double* b) {
    if (step.shape == Shape::linear) return add<Shape::linear>(step, a, b);
    if (step.shape == Shape::product) return add<Shape::product>(step, a, b);
    if (step.shape == Shape::quadratic) return add<Shape::quadratic>(step, a, b);
    if (step.shape == Shape::multiple) return add<Shape::multiple>(step, a, b);
    if (step.shape == Shape::odd_cubic) return add<Shape::odd_cubic>(step, a, b);
    if (step.shape == Shape::spring) return add<Shape::spring>(step, a, b);
    add<Shape::even_quartic>(step, a, b);
  }

  PATHSUM_LANE_FUNCTION void deliver(bool resumes, double* out) const {
    if (resumes) return (add_to(out + P * Doubles::size, sums_[P]), ...);
    (store(sums_[P], out + P * Doubles::size), ...);
  }

 private:
  template <Shape Of>
  PATHSUM_LANE_FUNCTION void add(const Tape::Instruction& step, const double* a, const double* b) {
    ((sums_[P] = plus_summand<Of>(sums_[P], load(a + P * Doubles::size), b + P * Doubles::size, step.alpha,
                                  step.beta)),
     ...);
  }

  Doubles sums_[sizeof...(P)];
};

PATHSUM_LANE_ROUTINE void tape_kernel(const TapeRun& task) {
  double* const* const rows = task.rows;
  const Tape::Instruction* const end = task.code.data() + task.code.size();
  for (const std::size_t c : ColumnGroups<points_at_once>(task.columns)) {
    for (std::size_t i = 0; i < points_at_once; i += Doubles::size) store(Doubles(1.0), rows[0] + c + i);
    for (const Tape::Instruction* step = task.code.data(); step != end; ++step) {
      if (step->op != Op::linear) {
        apply_function(step->op, rows[step->a] + c, rows[step->b] + c, rows[step->out] + c);
        continue;
      }
      RunningSum sum(std::make_index_sequence<tape_packs>{});
      for (;; ++step) {
        sum.add(*step, rows[step->a] + c, rows[step->b] + c);
        if (step->out != 0) break;
      }
      sum.deliver(step->resumes, rows[step->out] + c);
    }
  }
}

PATHSUM_END_LANES

PATHSUM_KERNEL(launch_tape, TapeRun, tape_kernel);

#if PATHSUM_HOST_PASS
namespace pathsum {

void run_tape(const Tape& tape, const PotentialBatch& batch) {
  // A core takes few points at a time, so that the slots stay in its cache.
  constexpr std::size_t most_device_slots = std::size_t{1} << 25;
  const std::size_t width =
      Stream::current() == nullptr
          ? column_block
          : round_up(std::min(batch.points, most_device_slots / (tape.slots + 2) + 1), column_block);
  const Rows<double> scratch{static_cast<double*>(Stream::scratch((tape.slots + 2) * width * sizeof(double))),
                             width};
  double* const unwanted = scratch[tape.slots + 1];
  const std::size_t gradient_rows = tape.has_gradient ? tape.dimensions : 0;
  thread_local std::vector<double*> table;
  table.resize(1 + tape.dimensions + tape.planes * (1 + gradient_rows) + tape.slots);
  for (std::size_t first = 0; first < batch.points; first += width) {
    double** next = table.data();
    const auto list = [&](Rows<double> rows, std::size_t count, std::size_t column) {
      if (!rows) return void(next = std::fill_n(next, count, unwanted));
      for (std::size_t r = 0; r < count; ++r) *next++ = rows[r] + column;
    };
    list(scratch, 1, 0);
    list({const_cast<double*>(batch.x.data), batch.x.stride}, tape.dimensions, first);
    for (std::size_t plane = 0; plane < tape.planes; ++plane) list({batch.value[plane]}, 1, first);
    for (std::size_t plane = 0; plane < tape.planes; ++plane)
      list(batch.gradient[plane], gradient_rows, first);
    list(scratch.from_row(1), tape.slots, 0);
    launch_tape(
        {{mirror(tape.code), tape.code.size()}, mirror(table), std::min(width, batch.points - first)});
  }
}

}  // namespace pathsum
#endif
