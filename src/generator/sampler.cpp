#include "generator/sampler.hpp"

#include <algorithm>
#include <utility>

namespace pathsum {
namespace {

using FloatRows = Eigen::Map<Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

constexpr double resampling_threshold = 0.7;

FloatRows as_matrix(Buffer<float>& rows) {
  return {rows.data(), static_cast<Index>(rows.rows()), static_cast<Index>(rows.columns())};
}

template <class T>
void gather(Buffer<T>& rows, const std::vector<std::size_t>& ancestors) {
  std::vector<T> old(rows.columns());
  for (std::size_t r = 0; r < rows.rows(); ++r) {
    std::copy_n(rows[r], old.size(), old.begin());
    for (std::size_t c = 0; c < old.size(); ++c) rows[r][c] = old[ancestors[c]];
  }
}

std::vector<Index> choose_snapshots(const SamplerSetup& setup) {
  const Index slices = setup.lattice->slices;
  if (setup.lattice->boundary != Boundary::closed) return {slices / 4, slices / 2, 3 * slices / 4};
  // Resampling leaves few distinct ancestors, so look near the end.
  const Index spacing = std::max<Index>(1, std::min(slices / 4, slices / setup.segments));
  return {slices, slices - spacing, slices - 2 * spacing, slices - 3 * spacing};
}

}  // namespace

Sampler::Sampler(const SamplerSetup& setup)
    : setup_(setup),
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

GradientSink<float> Sampler::sink(const TileRequest& request, Index segment) const {
  if (request.record == nullptr) return {};
  return {request.record->derivatives[segment * setup_.proposal->parameters.size()], setup_.width};
}

void Sampler::absorb_log_ratio() {
  for (std::size_t c = 0; c < setup_.width; ++c)
    weights_[proposal_part][c] += std::exchange(log_ratio_[0][c], 0.0F);
}

void Sampler::update_totals() {
  absorb_log_ratio();
  const Buffer<double>& entries = ledger_.entries();
  for (std::size_t c = 0; c < setup_.width; ++c) {
    const double value = weights_[proposal_part][c] - entries[Ledger::action][c] - entries[Ledger::walls][c];
    weights_[total][c] = value > -1e-10 * action::forbidden ? value : -HUGE_VAL;
  }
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
  if (lattice.boundary == Boundary::pinned) {
    now_.modes.fill(0.0F);
  } else if (lattice.boundary == Boundary::given) {
    as_matrix(now_.modes) =
        (reference.modes.transpose() * (request.starts->colwise() - reference.centre)).cast<float>();
    as_matrix(end_modes_) =
        (reference.modes.transpose() * (request.ends->colwise() - reference.centre)).cast<float>();
  } else if (stepper_) {
    const Proposal& proposal = *setup_.proposal;
    const GradientSink<float> whole = sink(request, 0);
    proposal.start->draw(proposal.parameters.data() + proposal.start_parameters.offset, &request.key, noise_,
                         log_ratio_[0],
                         whole.data != nullptr ? whole.from(proposal.start_parameters.offset) : whole);
    lattice.local_to_modes.apply(noise_, now_.modes);
  } else {
    // Drawn from the reference's own diagonal, so every start has the same weight.
    const Eigen::ArrayXd widths = (-4.0 * trap.array()).rsqrt();
    fill_normal(request.key, now_.modes.data(), now_.modes.size());
    as_matrix(now_.modes).array().colwise() *= widths.cast<float>();
    std::fill_n(weights_[proposal_part], setup_.width,
                (widths * std::sqrt(2.0 * std::numbers::pi)).log().sum());
    trap.setZero();
  }
  if (lattice.boundary != Boundary::given) end_modes_.copy_from(now_.modes);
  action::add_links({{now_.modes.view()},
                     end_modes_.view(),
                     spring.data(),
                     trap.data(),
                     weights_[proposal_part],
                     dimensions_,
                     setup_.width});
  action::add_links({{end_modes_.view()},
                     end_modes_.view(),
                     spring.data(),
                     trap.data(),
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
  setup_.lattice->modes_to_pull.apply(now_.modes, now_.pull);
  if (k == 0) {
    first_.modes.copy_from(now_.modes);
    first_.offset.copy_from(now_.offset);
    first_.pull.copy_from(now_.pull);
  }
  ledger_.add_slice(k, now_, previous_, first_);
  for (std::size_t s = 0; s < snapshots_.size(); ++s) {
    if (snapshot_slices_[s] != k) continue;
    draw::blend({nullptr, now_.offset.view(), snapshot_shift_.data(), ledger_.excess_gradient().view(),
                 snapshots_[s].view(), dimensions_, setup_.width});
  }
  if (request.on_slice) request.on_slice(k, now_.offset);
}

void Sampler::predict_next(Index k) {
  const Lattice& lattice = *setup_.lattice;
  draw::blend({lattice.from_previous.col(k).data(), now_.modes.view(), lattice.from_end.col(k).data(),
               end_modes_.view(), predicted_.view(), dimensions_, setup_.width});
  if (stepper_) stepper_->look({k, now_.modes, now_.offset, predicted_, ledger_.excess_gradient()});
}

void Sampler::advance(Index k, const TileRequest& request) {
  const Lattice& lattice = *setup_.lattice;
  const RandomKey key = request.key.at_slice(k);
  predict_next(k);
  if (k == (segment_ + 1) * lattice.slices / setup_.segments) cut(k, request);
  fill_normal(key, noise_.data(), noise_.size());
  if (stepper_) {
    stepper_->reshape(key, noise_, log_ratio_[0], sink(request, segment_));
    lattice.local_to_modes.apply(noise_, mode_noise_);
    if (k % 16 == 0) absorb_log_ratio();
  }
  std::swap(now_, previous_);
  draw::blend({nullptr, predicted_.view(), lattice.width.col(k).data(),
               stepper_ ? mode_noise_.view() : noise_.view(), now_.modes.view(), dimensions_, setup_.width});
}

void Sampler::cut(Index k, const TileRequest& request) {
  update_totals();
  if (stepper_) stepper_->predict(weights_[prediction]);
  if (request.record != nullptr) {
    for (std::size_t c = 0; c < setup_.width; ++c) {
      const double level = weights_[total][c] + weights_[prediction][c];
      request.record->log_weights[segment_][c] = level - std::exchange(weights_[last_cut][c], level);
    }
    stepper_->add_prediction_derivatives(-1.0F, sink(request, segment_));
    stepper_->add_prediction_derivatives(1.0F, sink(request, segment_ + 1));
  } else if (!request.on_slice) {
    resample(request.key.branch(1).at_slice(k));
    predict_next(k);
  }
  ++segment_;
}

void Sampler::resample(const RandomKey& key) {
  const auto width = static_cast<Index>(setup_.width);
  const Eigen::Map<Eigen::ArrayXd> totals(weights_[total], width);
  const Eigen::Map<Eigen::ArrayXd> predictions(weights_[prediction], width);
  const double top = (totals + predictions).maxCoeff();
  if (top == -HUGE_VAL) return;
  Eigen::ArrayXd shares = totals + predictions - top;
  action::exponentiate(shares.data(), nullptr, setup_.width);
  const double mean = shares.mean();
  if (square(mean) > resampling_threshold * shares.square().mean()) return;

  // Systematic resampling; every survivor then carries the mean weight, so the sum stays unbiased.
  std::vector<std::size_t> ancestors(setup_.width);
  double mark = mean * uniforms(key, 1)[0];
  Index parent = 0;
  for (std::size_t& ancestor : ancestors) {
    while (parent + 1 < width && mark > shares[parent]) mark -= shares[parent++];
    ancestor = parent;
    mark += mean;
  }
  for (Index c = 0; c < width; ++c) {
    if (shares[c] > 0.0) weights_[proposal_part][c] -= std::log(shares[c] / mean);
  }
  gather(weights_, ancestors);
  gather(ledger_.entries(), ancestors);
  for (Buffer<float>* rows : {&now_.modes, &now_.offset, &now_.pull, &first_.modes, &first_.offset,
                              &first_.pull, &end_modes_, &ledger_.excess_gradient()}) {
    gather(*rows, ancestors);
  }
  for (std::size_t s = 0; s < snapshots_.size(); ++s) {
    if (snapshot_slices_[s] < static_cast<Index>(key.slice)) gather(snapshots_[s], ancestors);
  }
  if (stepper_) stepper_->set_end(end_modes_);
}

void Sampler::reject_foreign_paths() {
  const Strata& strata = *setup_.strata;
  const Index d = setup_.system->dimensions();
  Matrix scores = Matrix::Zero(strata.landmarks.cols(), static_cast<Index>(setup_.width));
  for (Index s = 0; s < strata.landmarks.rows() / d; ++s) {
    const Vector mean = setup_.lattice->mean_path.col(setup_.lattice->column(snapshot_slices_[s]));
    const Matrix marks = strata.landmarks.middleRows(s * d, d).colwise() - mean;
    scores += marks.transpose() * as_matrix(snapshots_[s]).cast<double>();
    scores.colwise() -= 0.5 * marks.colwise().squaredNorm().transpose();
  }
  for (Index c = 0; c < scores.cols(); ++c) {
    Index nearest = 0;
    scores.col(c).maxCoeff(&nearest);
    if (strata.owners[nearest] != setup_.stratum) weights_[total][c] = -HUGE_VAL;
  }
}

void Sampler::run(const TileRequest& request) {
  const Index slices = setup_.lattice->slices;
  segment_ = 0;
  weights_.fill(0.0);
  ledger_.begin(request.measures_energy);
  if (request.record != nullptr) {
    request.record->log_weights.reshape(setup_.segments, setup_.width);
    request.record->derivatives.reshape(setup_.segments * setup_.proposal->parameters.size(), setup_.width);
    request.record->derivatives.fill(0.0F);
  }
  start(request);
  complete_slice(0, request);
  for (Index k = 1; k < slices; ++k) {
    advance(k, request);
    complete_slice(k, request);
  }
  std::swap(now_, previous_);
  now_.modes.copy_from(end_modes_);
  complete_slice(slices, request);

  update_totals();
  if (setup_.strata != nullptr && setup_.strata->guides.size() > 1) reject_foreign_paths();
  if (request.record == nullptr) return;
  stepper_->end_path(sink(request, segment_));
  for (std::size_t c = 0; c < setup_.width; ++c)
    request.record->log_weights[segment_][c] = weights_[total][c] - weights_[last_cut][c];
}

}  // namespace pathsum
