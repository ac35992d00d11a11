#include "path/action.hpp"

#include <algorithm>

#include "harmonic/oscillator.hpp"
#include "path/action_kernels.hpp"

namespace pathsum {
namespace {

/// Positions and slopes of this many numbers stay in the first cache while V is evaluated.
constexpr std::size_t numbers_at_once = 1536;
/// In steps of a free path. A slice is so near to a wall about once in a thousand contacts.
constexpr double wall_margin = 0.15;

}  // namespace

HarmonicAction::HarmonicAction(const Vector& frequencies, const Vector& centre, double beta, Index slices)
    : slices(slices) {
  const auto count = static_cast<double>(slices);
  for (Index m = 0; m < frequencies.size(); ++m) {
    const oscillator::Link link(frequencies[m], beta / count);
    links.push_back({0.5 * link.spring, link.trap, -2.0 * link.trap * centre[m]});
    gradient.push_back({static_cast<float>(link.spring), static_cast<float>(2.0 * link.trap),
                        static_cast<float>(2.0 * link.trap * centre[m])});
    constant += count * (link.trap * square(centre[m]) - link.log_norm);
  }
}

Eigen::ArrayXd HarmonicAction::value(const Buffer<float>& positions, std::size_t width) const {
  Eigen::ArrayXd sums = Eigen::ArrayXd::Constant(static_cast<Index>(width), constant);
  whole_path::add_link_sum(
      {links.data(), positions.view(), sums.data(), {links.size(), static_cast<std::size_t>(slices)}, width});
  return sums;
}

Action::Action(const System& system, Reference reference, Boundary boundary, Index slices)
    : system_(system),
      reference_(std::move(reference)),
      boundary_(std::move(boundary)),
      harmonic_(reference_.frequencies, Vector::Zero(system.dimensions()), boundary_.beta, slices),
      rule_(slices, 1, boundary_.beta / static_cast<double>(slices), boundary_.is_closed()),
      to_coordinates_(reference_.modes),
      to_modes_(reference_.modes.transpose()) {
  harmonic_.constant += boundary_.beta * reference_.energy;
  if (!boundary_.is_closed()) {
    harmonic_.constant -= system.log_density_factor();
    return;
  }
  // The last slice is the first again, and is not evaluated twice.
  rule_.weights[0] *= 2.0;
  rule_.gradient_weights[0] *= slices > 1 ? 2.0 : 0.0;
}

Action::Workspace::Workspace(const Action& action, std::size_t width)
    : width(width), paths(action.reference_.centre, action.slices(), width) {
  const std::size_t d = action.system_.dimensions();
  const std::size_t points = std::max(numbers_at_once / d, action.system_.traits().preferred_batch);
  slices_at_once = std::clamp<Index>(static_cast<Index>(points / width), 1, action.slices() + 1);
  for (Buffer<double>* rows : {&x, &slopes}) rows->reshape(d, slices_at_once * width);
  values.reshape(1, x.columns());
  narrowed.reshape(d, x.columns());
}

double Action::operations() const {
  const auto d = static_cast<double>(system_.dimensions());
  return static_cast<double>(slices()) *
         (10.0 + (system_.has_walls() ? 70.0 : 30.0) * d + (to_modes_.is_sparse() ? 0.0 : 2.0 * d * d) +
          6.0 * system_.traits().operations);
}

void Action::to_coordinates(const Buffer<float>& positions, PathTile& paths) const {
  to_coordinates_.apply(positions, paths.offsets);
}

void Action::excess(const Buffer<float>& positions, Workspace& work, Buffer<float>& gradient,
                    Eigen::ArrayXd* value) const {
  const std::size_t d = system_.dimensions();
  if (value != nullptr) value->setZero(static_cast<Index>(work.width));
  double* const out = value != nullptr ? value->data() : nullptr;
  const Index points = slices() + (boundary_.is_closed() ? 0 : 1);
  for (Index k = 0; k < points; k += work.slices_at_once) {
    const auto count = static_cast<std::size_t>(std::min(work.slices_at_once, points - k));
    const std::size_t columns = count * work.width;
    const Rows<const float> here = positions.view().from_column(k * work.width);
    const Rows<float> slope = gradient.view().from_column(k * work.width);
    to_coordinates_.apply(here, work.paths.slice(k), columns);
    action::place({{work.paths.slice(k)},
                   reference_.centre.data(),
                   system_.length.data(),
                   system_.low.data(),
                   system_.high.data(),
                   work.x.view(),
                   d,
                   columns});
    system_.potential->evaluate({work.x.view(), columns, {work.values.data()}, {work.slopes.view()}});
    whole_path::narrow({work.slopes.view(), system_.length.data(), work.narrowed.view(), d, columns});
    to_modes_.apply(work.narrowed.view(), slope, columns);
    whole_path::add_excess({work.values.data(),
                            reference_.energy,
                            reference_.frequencies.data(),
                            &rule_.weights[k],
                            &rule_.gradient_weights[k],
                            here,
                            slope,
                            out,
                            {d, count},
                            work.width});
  }
  if (system_.has_walls()) add_walls(work, gradient, out);
}

void Action::add_walls(Workspace& work, Buffer<float>& gradient, double* value) const {
  const auto lanes = static_cast<Index>(work.width);
  const double step = boundary_.beta / static_cast<double>(slices());
  for (Buffer<float>* rows : {&work.wall_gradient, &work.in_modes})
    rows->reshape(gradient.rows(), gradient.columns());
  work.wall_gradient.fill(0.0F);
  for (Index i = 0; i < system_.dimensions(); ++i) {
    if (boundary_.is_closed()) {
      std::copy_n(work.paths.slice(0)[i], lanes, work.paths.slice(slices())[i]);
      std::fill_n(gradient[i] + slices() * lanes, lanes, 0.0F);
    }
    for (const auto& [wall, inward] : {std::pair(system_.low[i], 1.0F), std::pair(system_.high[i], -1.0F)}) {
      if (!std::isfinite(wall)) continue;
      whole_path::add_soft_wall({work.paths.offsets[i], static_cast<float>(wall - reference_.centre[i]),
                                 inward, static_cast<float>(step),
                                 static_cast<float>(wall_margin * std::sqrt(step)), work.wall_gradient[i],
                                 value, static_cast<std::size_t>(slices()), work.width});
    }
  }
  to_modes_.apply(work.wall_gradient, work.in_modes);
  const auto size = static_cast<Index>(gradient.size());
  Eigen::Map<Eigen::ArrayXf>(gradient.data(), size) += Eigen::Map<Eigen::ArrayXf>(work.in_modes.data(), size);
}

}  // namespace pathsum
