#include "generator/midpoints.hpp"

namespace pathsum {

Midpoints::Midpoints(SliceAction& action, const Lattice& lattice, std::size_t width)
    : action_(action),
      lattice_(lattice),
      noise_(lattice.mean_path.rows(), width),
      pull_(noise_.rows(), width),
      ones_(1, width),
      weights_(1, width) {
  for (Point& point : points_) point = {Buffer<float>(noise_.rows(), width), action.blank_terms()};
  ones_.fill(1.0F);
}

void Midpoints::weigh(Index k, Point& point) {
  lattice_.offset_to_pull.apply(point.offset, pull_);
  action_.weigh(k, {point.offset.view()}, {pull_.view()}, {.terms = point.terms.view()});
}

void Midpoints::look_between(Index k, const Slice& previous, const Slice& now, const RandomKey& key,
                             Rows<double> changes) {
  const std::size_t d = noise_.rows();
  const std::size_t width = noise_.columns();
  const Eigen::VectorXf mean_step =
      (lattice_.mean_path.col(lattice_.column(k - 1)) - lattice_.mean_path.col(lattice_.column(k)))
          .cast<float>();
  draw::blend({nullptr,
               previous.offset.view(),
               mirror(mean_step),
               {ones_.data(), 0},
               points_[0].offset.view(),
               d,
               width});
  points_[1].offset.copy_from(now.offset);
  weigh(k, points_[0]);
  weigh(k, points_[1]);
  const Eigen::VectorXf halves = Eigen::VectorXf::Constant(static_cast<Index>(d), 0.5F);
  for (std::size_t halving = 0; halving < halvings; ++halving) {
    const Point& a = points_[halving % 3];
    const Point& b = points_[(halving + 1) % 3];
    Point& middle = points_[(halving + 2) % 3];
    const double links = std::ldexp(1.0, static_cast<int>(halving));
    const double step = 0.5 * lattice_.step() / links;
    const Eigen::VectorXf deviations =
        Eigen::VectorXf::Constant(halves.size(), static_cast<float>(std::sqrt(0.5 * step)));
    fill_normal(key.branch(halving), noise_.data(), noise_.size());
    draw::blend(
        {mirror(halves), a.offset.view(), mirror(halves), b.offset.view(), middle.offset.view(), d, width});
    draw::blend(
        {nullptr, middle.offset.view(), mirror(deviations), noise_.view(), middle.offset.view(), d, width});
    weigh(k, middle);
    action::halve({{a.terms.view(), b.terms.view()},
                   middle.terms.view(),
                   step,
                   links,
                   halving == 0,
                   weights_.data(),
                   changes[halving],
                   width});
  }
}

}  // namespace pathsum
