#include "generator/sampler.hpp"

#include <algorithm>
#include <utility>

#include "lanes/copy.hpp"
#include "stats/weights.hpp"

namespace pathsum {
namespace {

using FloatRows = Eigen::Map<Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

constexpr double resampling_threshold = 0.7;

FloatRows as_matrix(Buffer<float>& rows) {
  return {rows.data(), static_cast<Index>(rows.rows()), static_cast<Index>(rows.columns())};
}

template <class T>
void gather(Buffer<T>& rows, const Buffer<std::uint32_t>& ancestors) {
  const Rows<T> old{static_cast<T*>(Stream::scratch(rows.size() * sizeof(T))), rows.columns()};
  copy_rows(RowCopy<T>{rows.view(), old, rows.rows(), rows.columns()});
  copy_rows(RowCopy<T>{old, rows.view(), rows.rows(), rows.columns(), ancestors.data()});
}

/// to[i] = from[i] + shift[i], on the host.
void shift_rows(Rows<const float> from, const Vector& shift, Rows<float> to, std::size_t width) {
  const auto lanes = static_cast<Index>(width);
  for (Index i = 0; i < shift.size(); ++i)
    Eigen::Map<Eigen::ArrayXf>(to[i], lanes) =
        Eigen::Map<const Eigen::ArrayXf>(from[i], lanes) + static_cast<float>(shift[i]);
}

std::vector<Index> choose_snapshots(const SamplerSetup& setup) {
  const Index slices = setup.lattice->slices;
  if (!setup.lattice->boundary.is_closed()) return {slices / 4, slices / 2, 3 * slices / 4};
  // Resampling leaves few distinct ancestors, so look near the end. Each has a partner half a path away.
  const Index spacing = std::max<Index>(1, std::min(slices / 4, slices / setup.segments));
  return {slices, slices - spacing, slices / 2, slices / 2 - spacing};
}

}  // namespace

Sampler::Sampler(const SamplerSetup& setup) : Sampler(setup, Stream::open(setup.device)) {}

Sampler::Sampler(const SamplerSetup& setup, std::unique_ptr<Stream>&& stream)
    : Sampler(setup, std::move(stream), Stream::Scope(stream.get())) {}

Sampler::Sampler(const SamplerSetup& setup, std::unique_ptr<Stream>&& stream, const Stream::Scope& /*scope*/)
    : stream_(std::move(stream)),
      setup_(setup),
      dimensions_(setup.system->dimensions()),
      ledger_(*setup.system, *setup.guide, *setup.lattice, setup.width, setup.windows),
      now_(dimensions_, setup.width),
      previous_(dimensions_, setup.width),
      first_(dimensions_, setup.width),
      log_ratio_(1, setup.width),
      weights_(weight_rows, setup.width),
      snapshot_slices_(choose_snapshots(setup)),
      snapshots_(snapshot_slices_.size()),
      snapshot_shift_(Eigen::VectorXf::Constant(setup.system->dimensions(),
                                                static_cast<float>(square(setup.lattice->step()) / 12.0))) {
  if (setup.proposal != nullptr) stepper_.emplace(*setup.guide, *setup.lattice, *setup.proposal, setup.width);
  for (Buffer<float>* rows : {&end_modes_, &predicted_, &noise_, &mode_noise_})
    rows->reshape(dimensions_, setup.width);
  for (Buffer<float>& rows : snapshots_) rows.reshape(dimensions_, setup.width);
}

double Sampler::operations(const SamplerSetup& setup) {
  const auto d = static_cast<double>(setup.system->dimensions());
  const double learned = setup.proposal != nullptr
                             ? setup.proposal->operations_per_step(setup.system->dimensions()) + 2.0 * d * d
                             : 0.0;
  return static_cast<double>(setup.lattice->slices) *
         (100.0 + 80.0 * d + 2.0 * d * d + 6.0 * setup.system->traits().operations + learned);
}

GradientSink<float> Sampler::sink(const TileRequest& request, Index segment) {
  if (!is_training(request)) return {};
  return {derivatives(*request.record)[segment * setup_.proposal->parameters.size()], setup_.width};
}

void Sampler::update_totals() {
  const Buffer<double>& entries = ledger_.running_entries();
  action::add_up({log_ratio_[0], weights_[proposal_part], entries[Ledger::action], entries[Ledger::walls],
                  log_start_weight_, weights_[total], setup_.width});
}

void Sampler::start(const TileRequest& request) {
  const Lattice& lattice = *setup_.lattice;
  const Reference& reference = setup_.guide->reference;
  Vector spring(reference.frequencies.size());
  Vector trap(spring.size());
  for (Index m = 0; m < spring.size(); ++m) {
    spring[m] = -0.5 * lattice.whole_links[m].spring;
    trap[m] = -0.5 * lattice.whole_links[m].trap;
  }
  if (lattice.boundary.is_pinned()) {
    now_.modes.fill(0.0F);
  } else if (lattice.boundary.kind == Boundary::Kind::given) {
    const auto place = [&](const Matrix& points, Buffer<float>& modes) {
      modes.edit([&](Buffer<float>& rows) {
        as_matrix(rows) = (reference.modes.transpose() * (points.colwise() - reference.centre)).cast<float>();
      });
    };
    const auto lanes = static_cast<Index>(setup_.width);
    place(request.starts != nullptr ? *request.starts : setup_.ends->from.replicate(1, lanes), now_.modes);
    place(request.ends != nullptr ? *request.ends : setup_.ends->to.replicate(1, lanes), end_modes_);
  } else if (stepper_) {
    const Proposal& proposal = *setup_.proposal;
    const GradientSink<float> whole = sink(request, 0);
    if (request.followed != nullptr) {
      read_slice(*request.followed, 0, now_.modes);
      lattice.modes_to_local.apply(now_.modes, noise_);
    }
    proposal.start->draw(proposal.parameters.data() + proposal.start_parameters.offset,
                         request.followed != nullptr ? nullptr : &request.key, noise_, log_ratio_[0],
                         whole.data != nullptr ? whole.from(proposal.start_parameters.offset) : whole);
    lattice.local_to_modes.apply(noise_, now_.modes);
  } else {
    // Drawn from the reference's own diagonal, so every start has the same weight.
    const Eigen::ArrayXd widths = (-4.0 * trap.array()).rsqrt();
    const Eigen::VectorXf factors = widths.cast<float>();
    const Eigen::VectorXf zeros = Eigen::VectorXf::Zero(factors.size());
    fill_normal(request.key, noise_.data(), noise_.size());
    draw::blend({mirror(factors), noise_.view(), mirror(zeros), noise_.view(), now_.modes.view(), dimensions_,
                 setup_.width});
    if (request.followed != nullptr) read_slice(*request.followed, 0, now_.modes);
    log_start_weight_ = (widths * std::sqrt(2.0 * std::numbers::pi)).log().sum();
    trap.setZero();
  }
  if (lattice.boundary.kind != Boundary::Kind::given) end_modes_.copy_from(now_.modes);
  action::add_links({{now_.modes.view()},
                     end_modes_.view(),
                     mirror(spring),
                     mirror(trap),
                     weights_[proposal_part],
                     dimensions_,
                     setup_.width});
  action::add_links({{end_modes_.view()},
                     end_modes_.view(),
                     mirror(spring),
                     mirror(trap),
                     weights_[proposal_part],
                     dimensions_,
                     setup_.width});
  if (stepper_) {
    stepper_->begin_path(request.key.branch(2));
    stepper_->set_end(end_modes_);
  }
}

void Sampler::complete_slice(Index k, const TileRequest& request) {
  setup_.lattice->modes_to_offset.apply(now_.modes, now_.offset);
  if (setup_.lattice->pulls_on_offset) {
    setup_.lattice->offset_to_pull.apply(now_.offset, now_.pull);
  } else {
    setup_.lattice->modes_to_pull.apply(now_.modes, now_.pull);
  }
  if (k == 0) {
    first_.modes.copy_from(now_.modes);
    first_.offset.copy_from(now_.offset);
    first_.pull.copy_from(now_.pull);
  }
  ledger_.add_slice(k, now_, previous_, first_);
  for (std::size_t s = 0; s < snapshots_.size(); ++s) {
    if (snapshot_slices_[s] != k) continue;
    draw::blend({nullptr, now_.offset.view(), mirror(snapshot_shift_), ledger_.excess_gradient().view(),
                 snapshots_[s].view(), dimensions_, setup_.width});
  }
  if (request.on_slice) request.on_slice(k, now_.offset.on_host());
}

void Sampler::predict_next(Index k, const TileRequest& request) {
  const Lattice& lattice = *setup_.lattice;
  draw::blend({mirror(lattice.bridge.from_previous.col(k)), now_.modes.view(),
               mirror(lattice.bridge.from_end.col(k)), end_modes_.view(), predicted_.view(), dimensions_,
               setup_.width});
  if (stepper_)
    stepper_->look({k, now_.modes, now_.offset, predicted_, ledger_.excess_gradient(),
                    is_training(request) || is_cut(k)});
}

void Sampler::read_slice(const PathTile& paths, Index k, Buffer<float>& modes) {
  const Lattice& lattice = *setup_.lattice;
  shift_rows(paths.slice(k), paths.origin - lattice.mean_path.col(lattice.column(k)), noise_.view(),
             setup_.width);
  lattice.offset_to_modes.apply(noise_, modes);
}

void Sampler::follow(Index k, const TileRequest& request) {
  const Lattice& lattice = *setup_.lattice;
  read_slice(*request.followed, k, now_.modes);
  if (!stepper_) return;
  const Eigen::VectorXf per_width = lattice.bridge.width.col(k).cwiseInverse();
  const Eigen::VectorXf negated = -per_width;
  draw::blend({per_width.data(), now_.modes.view(), negated.data(), predicted_.view(), mode_noise_.view(),
               dimensions_, setup_.width});
  lattice.modes_to_local.apply(mode_noise_, noise_);
  stepper_->reshape(nullptr, noise_, log_ratio_[0], sink(request, segment_));
}

void Sampler::advance(Index k, const TileRequest& request) {
  const Lattice& lattice = *setup_.lattice;
  const RandomKey key = request.key.at_slice(k);
  predict_next(k, request);
  if (is_cut(k)) cut(k, request);
  if (stepper_ && k % 16 == 0) update_totals();
  if (ledger_.needs_previous()) std::swap(now_, previous_);  // one slice fits the cache better than two
  if (request.followed != nullptr) return follow(k, request);
  fill_normal(key, noise_.data(), noise_.size());
  if (stepper_) {
    stepper_->reshape(&key, noise_, log_ratio_[0], sink(request, segment_));
    lattice.local_to_modes.apply(noise_, mode_noise_);
  }
  draw::blend({nullptr, predicted_.view(), mirror(lattice.bridge.width.col(k)),
               stepper_ ? mode_noise_.view() : noise_.view(), now_.modes.view(), dimensions_, setup_.width});
}

void Sampler::record_segment(TrainingRecord& record, const Eigen::ArrayXd& prediction) {
  weights_.edit([&](Buffer<double>& weights) {
    for (std::size_t c = 0; c < setup_.width; ++c) {
      const double level = weights[total][c] + prediction[static_cast<Index>(c)];
      record.log_weights[segment_][c] = level - std::exchange(weights[last_cut][c], level);
    }
  });
}

void Sampler::cut(Index k, const TileRequest& request) {
  update_totals();
  const Eigen::ArrayXd prediction =
      stepper_ ? stepper_->predict() : Eigen::ArrayXd::Zero(static_cast<Index>(setup_.width));
  if (request.record != nullptr) {
    record_segment(*request.record, prediction);
    if (is_training(request)) {
      stepper_->add_prediction_derivatives(-1.0F, sink(request, segment_));
      stepper_->add_prediction_derivatives(1.0F, sink(request, segment_ + 1));
    }
  } else if (!request.on_slice && request.followed == nullptr) {
    resample(request.key.branch(1).at_slice(k), prediction);
    predict_next(k, request);
  }
  ++segment_;
}

void Sampler::resample(const RandomKey& key, const Eigen::ArrayXd& prediction) {
  const auto width = static_cast<Index>(setup_.width);
  const Eigen::ArrayXd shares =
      static_cast<double>(width) *
      normalised(Eigen::Map<const Eigen::ArrayXd>(weights_.on_host()[total], width) + prediction);
  if (!(resampling_threshold * shares.square().mean() >= 1.0)) return;

  // Every survivor then carries the mean weight, so the sum stays unbiased.
  ancestors_.reshape(1, setup_.width);
  ancestors_.edit([&](Buffer<std::uint32_t>& ancestors) {
    choose_ancestors(shares, uniforms(key, 1)[0], {ancestors.data(), setup_.width});
  });
  weights_.edit([&](Buffer<double>& weights) {
    for (Index c = 0; c < width; ++c) {
      if (shares[c] > 0.0) weights[proposal_part][c] -= std::log(shares[c]);
    }
  });
  gather(weights_, ancestors_);
  gather(ledger_.running_entries(), ancestors_);
  for (Buffer<float>* rows : {&now_.modes, &now_.offset, &now_.pull, &first_.modes, &first_.offset,
                              &first_.pull, &end_modes_, &ledger_.excess_gradient()}) {
    gather(*rows, ancestors_);
  }
  for (std::size_t s = 0; s < snapshots_.size(); ++s) {
    if (snapshot_slices_[s] < static_cast<Index>(key.slice)) gather(snapshots_[s], ancestors_);
  }
  if (stepper_) stepper_->set_end(end_modes_);
}

void Sampler::reject_foreign_paths() {
  const Strata& strata = *setup_.strata;
  const Index d = setup_.system->dimensions();
  const auto count = static_cast<std::size_t>(strata.landmarks.cols());
  Buffer<float> scores(count, setup_.width);
  Vector handicaps = Vector::Zero(strata.landmarks.cols());
  for (Index s = 0; s < strata.landmarks.rows() / d; ++s) {
    const Vector mean = setup_.lattice->mean_path.col(setup_.lattice->column(snapshot_slices_[s]));
    const Matrix marks = strata.landmarks.middleRows(s * d, d).colwise() - mean;
    const Eigen::MatrixXf rounded = marks.cast<float>();
    multiply(DenseProduct<float>{{rounded.data(), count, dimensions_},
                                 snapshots_[s].view(),
                                 scores.view(),
                                 setup_.width,
                                 nullptr,
                                 true});
    handicaps += 0.5 * marks.colwise().squaredNorm().transpose();
  }
  const Eigen::Map<const Eigen::MatrixXf> seen(scores.on_host().data(), static_cast<Index>(setup_.width),
                                               handicaps.size());
  weights_.edit([&](Buffer<double>& weights) {
    for (Index c = 0; c < seen.rows(); ++c) {
      Index nearest = 0;
      (seen.row(c).transpose().cast<double>() - handicaps).maxCoeff(&nearest);
      if (strata.owners[nearest] != setup_.stratum) weights[total][c] = -HUGE_VAL;
    }
  });
}

bool Sampler::should_give_up(Index k) const {
  constexpr Index slices_between_polls = 1024;
  return k % slices_between_polls == 0 && setup_.executor != nullptr && setup_.executor->is_impatient();
}

bool Sampler::run(const TileRequest& request) {
  const Stream::Scope scope(stream_.get());
  if (stream_) stream_->trim_mirrors();
  const Index slices = setup_.lattice->slices;
  segment_ = 0;
  weights_.fill(0.0);
  ledger_.begin(request.extras, request.key.branch(3));
  if (request.record != nullptr) request.record->log_weights.reshape(setup_.segments, setup_.width);
  if (is_training(request)) {
    for (Buffer<float>* rows : {&request.record->derivatives, &derivatives(*request.record)})
      rows->reshape(setup_.segments * setup_.proposal->parameters.size(), setup_.width);
    derivatives(*request.record).fill(0.0F);
  }
  start(request);
  complete_slice(0, request);
  Index k = 1;
  for (; k < slices && !should_give_up(k); ++k) {
    advance(k, request);
    complete_slice(k, request);
  }
  std::swap(now_, previous_);
  now_.modes.copy_from(end_modes_);
  complete_slice(slices, request);

  update_totals();
  if (setup_.strata != nullptr && setup_.strata->guides.size() > 1) reject_foreign_paths();
  if (k < slices) weights_.fill(-HUGE_VAL);
  ledger_.settle();
  log_weights_ = weights_.on_host()[total];
  if (request.record != nullptr)
    record_segment(*request.record, Eigen::ArrayXd::Zero(static_cast<Index>(setup_.width)));
  if (is_training(request)) {
    stepper_->end_path(sink(request, segment_));
    if (stream_) request.record->derivatives.copy_from(device_derivatives_);
  }
  return k == slices;
}

bool Sampler::run(TileRequest request, PathTile& kept) {
  const Lattice& lattice = *setup_.lattice;
  if (kept.width != setup_.width || kept.slices != lattice.slices)
    kept = PathTile(setup_.guide->reference.centre, lattice.slices, setup_.width);
  request.on_slice = [&](Index k, const Buffer<float>& offsets) {
    shift_rows(offsets.view(), lattice.mean_path.col(lattice.column(k)) - kept.origin, kept.slice(k),
               kept.width);
  };
  return run(request);
}

Eigen::ArrayXd Sampler::absolute_log_weights() const {
  return Eigen::Map<const Eigen::ArrayXd>(log_weights_, static_cast<Index>(setup_.width)) +
         setup_.lattice->log_constant;
}

Eigen::ArrayXd Sampler::log_densities() const {
  const double* gains = weights_[proposal_part];
  double constant = log_start_weight_;
  for (const oscillator::Link& link : setup_.lattice->whole_links) constant += link.log_norm;
  Eigen::ArrayXd logarithms(setup_.width);
  for (Index c = 0; c < logarithms.size(); ++c)
    logarithms[c] = -(constant + gains[c] + ledger_.harmonic_action(c));
  if (setup_.lattice->boundary.kind != Boundary::Kind::given) return logarithms;
  // The ledger gives the last slice the first one's half of the trap, which only here is another.
  for (std::size_t m = 0; m < dimensions_; ++m) {
    const oscillator::Link link(setup_.guide->reference.frequencies[static_cast<Index>(m)],
                                setup_.lattice->step());
    for (Index c = 0; c < logarithms.size(); ++c)
      logarithms[c] += 0.5 * link.trap * (square(end_modes_[m][c]) - square(first_.modes[m][c]));
  }
  return logarithms;
}

}  // namespace pathsum
