#include "generator/ledger.hpp"

namespace pathsum {

Ledger::Ledger(const System& system, const Guide& guide, const Lattice& lattice, std::size_t width,
               Index windows)
    : system_(system),
      lattice_(lattice),
      dimensions_(system.dimensions()),
      width_(width),
      planes_(system.traits().planes()),
      windows_(windows),
      coarse_rules_(windows == 1 ? lattice.coarse_rules.size() : 2),
      has_walls_(system.has_walls()),
      variants_{{{link_action, 1.0}, {colder_action, 1.0 + stretch}, {warmer_action, 1.0 - stretch}}},
      slice_action_(system, guide, lattice, width),
      terms_(slice_action_.blank_terms()),
      entries_(planes_ * entry_count, width),
      excess_gradient_(dimensions_, width) {
  // Stretching a path with beta makes its kinetic action constant, which gives the virial estimator.
  // Across a kink or a wall that is not differentiable, and the path is held still instead.
  const bool stretches = system.traits().is_smooth && !has_walls_;
  const auto slices = static_cast<double>(lattice.slices);
  for (Variant& variant : variants_) {
    variant.path_factor = stretches ? std::sqrt(variant.beta_factor) : 1.0;
    variant.spring.resize(system.dimensions());
    variant.trap.resize(system.dimensions());
    for (Index m = 0; m < system.dimensions(); ++m) {
      const oscillator::Link link(guide.reference.frequencies[m], variant.beta_factor * lattice.step());
      variant.spring[m] = 0.5 * link.spring * square(variant.path_factor);
      variant.trap[m] = link.trap;
      variant.constant -= slices * link.log_norm + (slices - 1.0) * std::log(variant.path_factor);
    }
  }
}

void Ledger::begin(const Extras& extras, const RandomKey& key) {
  extras_ = extras;
  key_ = key;
  if (extras.midpoints && !midpoints_) midpoints_.emplace(slice_action_, lattice_, width_);
  window_ = 1;
  entries_.fill(0.0);
}

void Ledger::weigh(Index k, const Slice& now, const Slice& first, double path_factor) {
  const bool is_main = path_factor == 1.0;
  slice_action_.weigh(k, {now.offset.view(), first.offset.view(), path_factor},
                      {now.pull.view(), first.pull.view(), path_factor},
                      {.terms = terms_.view(),
                       .excess_gradient = is_main ? excess_gradient_.view() : Rows<float>{},
                       .undefined = is_main ? entries_[undefined] : nullptr});
}

void Ledger::post(const Weights<double>& coefficients, Entry first) {
  for (std::size_t plane = 0; plane < planes_; ++plane) {
    multiply(DenseProduct<double>{coefficients, terms_.view().from_row(plane * action::term_count),
                                  entries_.view().from_row(plane * entry_count + first), width_, nullptr,
                                  true});
  }
}

void Ledger::post_main(Index k, double share) {
  const double weight = share * lattice_.rule.weights[k];
  const double slope_weight = share * lattice_.rule.gradient_weights[k];
  // The mean of V is the derivative of the action with respect to a factor on V.
  const std::array sums{weight,
                        slope_weight,
                        share,
                        0.0,
                        0.0,
                        0.0,
                        0.0,
                        0.0,
                        weight / lattice_.boundary.beta,
                        2.0 * slope_weight / lattice_.boundary.beta};
  post(extras_.energy ? Weights<double>{sums.data(), 2, action::term_count}
                      : Weights<double>{sums.data(), 1, action::tilt + 1},
       action);
  std::array<double, std::size_t{2} * (half_ratio - first_change)> changes{};
  for (std::size_t r = 0; r < coarse_rules_; ++r) {
    changes[2 * r] = weight - share * lattice_.coarse_rules[r].weights[k];
    changes[2 * r + 1] = slope_weight - share * lattice_.coarse_rules[r].gradient_weights[k];
  }
  post({changes.data(), coarse_rules_, 2}, first_change);
}

void Ledger::close_window() {
  const auto planes_of = [&](std::size_t entry) {
    return std::array{entries_[entry], planes_ == 2 ? entries_[entry_count + entry] : nullptr};
  };
  for (std::size_t r = 0; r < coarse_rules_; ++r) {
    const bool is_half = r == 0 || r == 2;
    const double share = coarse_rules_ == 2 ? 1.0 : (is_half ? 0.5 : 0.25);
    action::end_window(
        {planes_of(first_change + r), planes_of(is_half ? half_ratio : quarter_ratio), share, width_});
  }
  ++window_;
}

void Ledger::add_walls(Index k, const Slice& now, const Slice& previous, double beta_factor, Entry entry) {
  const auto end = [&](const Slice& slice, Index column) {
    return action::Walls::End{slice.offset.view(), slice.pull.view(), mirror(lattice_.mean_path.col(column)),
                              mirror(lattice_.mean_pull.col(column))};
  };
  action::add_walls({end(now, lattice_.column(k)), end(previous, lattice_.column(k - 1)), mirror(system_.low),
                     mirror(system_.high), beta_factor * lattice_.step(), entries_[entry], dimensions_,
                     width_});
}

void Ledger::add_variant(const Variant& variant, Index k, const Slice& now, const Slice& previous,
                         const Slice& first) {
  if (variant.entry != link_action) {
    if (variant.path_factor != 1.0) weigh(k, now, first, variant.path_factor);
    const std::array coefficients{variant.beta_factor * lattice_.rule.weights[k],
                                  std::pow(variant.beta_factor, 3) * lattice_.rule.gradient_weights[k]};
    post({coefficients.data(), 1, 2}, variant.entry);
  }
  if (k == 0) return;
  action::add_links({{now.modes.view(), first.modes.view(), variant.path_factor},
                     previous.modes.view(),
                     mirror(variant.spring),
                     mirror(variant.trap),
                     entries_[variant.entry],
                     dimensions_,
                     width_});
  if (has_walls_ && variant.entry != link_action)
    add_walls(k, now, previous, variant.beta_factor, variant.entry);
}

void Ledger::add_slice(Index k, const Slice& now, const Slice& previous, const Slice& first) {
  weigh(k, now, first, 1.0);
  const bool ends_window = k == 4 * (window_ * (lattice_.slices / 4) / windows_);
  const bool is_shared = ends_window && k < lattice_.slices;
  post_main(k, is_shared ? 0.5 : 1.0);
  if (ends_window) close_window();
  if (is_shared) post_main(k, 0.5);
  if (has_walls_ && k > 0) add_walls(k, now, previous, 1.0, walls);
  if (extras_.midpoints && k > 0)
    midpoints_->look_between(k, previous, now, key_.at_slice(k), entries_.view().from_row(first_halving));
  if (extras_.energy) {
    for (const Variant& variant : variants_) add_variant(variant, k, now, previous, first);
  } else if (extras_.density) {
    add_variant(variants_[0], k, now, previous, first);
  }
}

std::array<Complex, 2> Ledger::beta_derivatives(std::size_t path) const {
  const Complex middle = entry(action, path) + entry(walls, path) + harmonic_action(path);
  const Complex colder = entry(colder_action, path) + variants_[1].constant - middle;
  const Complex warmer = entry(warmer_action, path) + variants_[2].constant - middle;
  return {(warmer - colder) / (2.0 * stretch), -(colder + warmer) / square(stretch)};
}

}  // namespace pathsum
