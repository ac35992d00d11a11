#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "generator/midpoints.hpp"

namespace pathsum {

/// Keeps each path's running sums over the slices: its action, and what the estimators need.
class Ledger {
 public:
  /// One row each, real part; the imaginary parts follow.
  enum Entry : std::uint8_t {
    action,
    mean_potential,
    // The action less that by each of the lattice's coarse rules, within the current window.
    first_change,
    half_ratio = first_change + 6,  // the sum over windows of exp(change) - 1, averaged over the shifts
    quarter_ratio,
    colder_action,  // with beta larger by the factor 1 + stretch
    warmer_action,
    link_action,  // the reference's own, which those two include
    walls,
    undefined,
    first_halving,  // of those that Midpoints makes
    entry_count = first_halving + Midpoints::halvings,
  };

  /// What a tile pays for beyond its weights.
  struct Extras {
    bool energy = false;
    bool density = false;  ///< The reference's own action, which the weights can do without.
    bool midpoints = false;
  };

  /// Differences in beta over this fraction give the energy and the heat capacity.
  static constexpr double stretch = 0.01;

  Ledger(const System& system, const Guide& guide, const Lattice& lattice, std::size_t width, Index windows);

  void begin(const Extras& extras, const RandomKey& key);
  [[nodiscard]] bool needs_previous() const {
    return has_walls_ || extras_.energy || extras_.density || extras_.midpoints;
  }
  void add_slice(Index k, const Slice& now, const Slice& previous, const Slice& first);

  /// Where the kernels keep them.
  Buffer<double>& running_entries() { return entries_; }
  /// Ends a tile, and brings its entries to the host for the three functions below.
  void settle() { settled_ = entries_.on_host().view(); }

  [[nodiscard]] Rows<const double> entries() const { return settled_; }
  [[nodiscard]] Complex entry(Entry which, std::size_t path) const {
    return {settled_[which][path], planes_ == 2 ? settled_[entry_count + which][path] : 0.0};
  }
  /// The reference's action of the fluctuation, with its normalisation. It needs Extras::density.
  [[nodiscard]] double harmonic_action(std::size_t path) const {
    return settled_[link_action][path] + variants_[0].constant;
  }
  /// The first and second derivative of a closed path's log weight in ln of beta's factor, at 1.
  [[nodiscard]] std::array<Complex, 2> beta_derivatives(std::size_t path) const;

  /// Of V less the reference, on the last slice added.
  Buffer<float>& excess_gradient() { return excess_gradient_; }

 private:
  /// The paths at one of the three temperatures.
  struct Variant {
    Entry entry = link_action;
    double beta_factor = 1.0;
    double path_factor = 1.0;
    Vector spring;
    Vector trap;
    double constant = 0.0;
  };

  void weigh(Index k, const Slice& now, const Slice& first, double path_factor);
  /// Adds coefficients * terms to the entries from `first` on.
  void post(const Weights<double>& coefficients, Entry first);
  void post_main(Index k, double share);
  void close_window();
  void add_variant(const Variant& variant, Index k, const Slice& now, const Slice& previous,
                   const Slice& first);
  void add_walls(Index k, const Slice& now, const Slice& previous, double beta_factor, Entry entry);

  const System& system_;
  const Lattice& lattice_;
  std::size_t dimensions_;
  std::size_t width_;
  std::size_t planes_;
  Index windows_;
  Index window_ = 0;
  /// A path's noise cancels between the shifts of a coarse rule. Windows would cut the shifted panels.
  std::size_t coarse_rules_;
  bool has_walls_;
  Extras extras_;
  RandomKey key_;
  std::array<Variant, 3> variants_;
  SliceAction slice_action_;
  std::optional<Midpoints> midpoints_;
  Buffer<double> terms_;
  Buffer<double> entries_;
  Rows<const double> settled_;
  Buffer<float> excess_gradient_;
};

}  // namespace pathsum
