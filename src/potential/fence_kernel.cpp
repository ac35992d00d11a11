#include "potential/fence_kernel.hpp"

#define PATHSUM_KERNEL_FILE "potential/fence_kernel.cpp"
#include "lanes/kernel.hpp"

PATHSUM_BEGIN_LANES

PATHSUM_LANE_ROUTINE void fence_kernel(const Fencing& task) {
  const PotentialBatch batch = task.batch;
  for (const std::size_t c : Columns<double>(task.columns)) {
    Doubles rise = -task.slack;
    for (std::size_t i = 0; i < task.rows; ++i) {
      const Doubles offset = load(batch.x[i] + c) - task.centre[i];
      rise = fma(task.stiffness[i] * offset, offset, rise);
    }
    const Doubles height = task.bottom + max(rise, 0.0);
    const Doubles value = load(batch.value[0] + c);
    const Condition<double> touches = value < height;
    if (task.marks_contact) {
      store(select(touches, 1.0, Doubles()), batch.value[0] + c);
      if (batch.value[1] != nullptr) store(Doubles(), batch.value[1] + c);
      continue;
    }
    if (all(height <= value)) continue;
    store(select(touches, height, value), batch.value[0] + c);
    for (std::size_t i = 0; batch.gradient[0] && i < task.rows; ++i) {
      const Doubles slope = 2.0 * task.stiffness[i] * (load(batch.x[i] + c) - task.centre[i]);
      double* gradient = batch.gradient[0][i] + c;
      store(select(touches, select(0.0 < rise, slope, 0.0), load(gradient)), gradient);
    }
  }
}

PATHSUM_END_LANES

PATHSUM_KERNEL(apply_fence, Fencing, fence_kernel);
