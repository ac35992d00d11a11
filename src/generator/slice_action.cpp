#include "generator/slice_action.hpp"

namespace pathsum {

SliceAction::SliceAction(const System& system, const Guide& guide, const Lattice& lattice, std::size_t width)
    : system_(system),
      guide_(guide),
      lattice_(lattice),
      x_(system.dimensions(), width),
      values_(system.traits().planes(), width),
      gradients_(values_.rows() * x_.rows(), width) {}

void SliceAction::weigh(Index k, const action::Stretched& offset, const action::Stretched& pull,
                        action::Weighing out) {
  const Index column = lattice_.column(k);
  action::place({offset, mirror(lattice_.mean_path.col(column)), mirror(system_.length), mirror(system_.low),
                 mirror(system_.high), x_.view(), x_.rows(), x_.columns()});
  out.batch = {.x = x_.view(), .points = x_.columns()};
  for (std::size_t plane = 0; plane < values_.rows(); ++plane) {
    out.batch.value[plane] = values_[plane];
    out.batch.gradient[plane] = gradients_.view().from_row(plane * x_.rows());
  }
  system_.potential->evaluate(out.batch);
  out.offset = offset;
  out.pull = pull;
  out.length = mirror(system_.length);
  out.mean_pull = mirror(lattice_.mean_pull.col(column));
  out.tilt = mirror(lattice_.tilt.col(column));
  out.mean_energy = lattice_.mean_energy[column];
  out.least_energy = guide_.reference.energy;
  out.rows = x_.rows();
  out.columns = x_.columns();
  action::weigh(out);
}

}  // namespace pathsum
