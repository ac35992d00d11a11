#pragma once

#include <array>
#include <span>
#include <vector>

#include "generator/guide.hpp"
#include "lanes/dense.hpp"
#include "lanes/random.hpp"

namespace pathsum {

/// The learned density of a closed path's first point. Each local coordinate is a Gaussian mixture
/// that leans with a field from the coordinates before it. One component gives the reference's own
/// Gaussian; one per well gives an Ising-like model, which covers more wells than could be listed.
class StartDensity {
 public:
  StartDensity(const Guide& guide, double beta);

  [[nodiscard]] std::size_t parameters_per_coordinate() const { return 6 * components_ + parent_count; }
  void initialise(std::span<float> parameters) const;
  /// Keeps each component in its well, with a least share. Training would otherwise drop a well where the
  /// network happens to start badly, and then never learn better.
  void keep_wells_alive(std::span<float> parameters) const;

  /// Whether a point, in local coordinates, lies in a well that is down to its least share.
  [[nodiscard]] bool starves(const float* parameters, const Vector& point) const;

  /// Writes the local coordinates and adds -ln density to `log_ratio`. Without a key it evaluates the
  /// points that are there. With a sink it adds the derivatives of ln density.
  void draw(const float* parameters, const RandomKey* key, Buffer<float>& local, float* log_ratio,
            GradientSink<float> sink = {}) const;

 private:
  static constexpr std::size_t parent_count = 3;

  /// Where one coordinate lies in the wells, in units of its spread.
  struct Site {
    std::vector<double> centres;
    double width = 1.0;
    double conditional_width = 1.0;
    std::array<std::size_t, parent_count> parents{};
  };

  /// For each well of a site, how far its largest logit is above the least allowed.
  [[nodiscard]] std::vector<float> headroom(const float* parameters, std::size_t site) const;

  std::vector<Site> sites_;
  Eigen::MatrixXf regression_;  ///< Column i predicts coordinate i from those before it.
  Vector spread_;
  std::size_t components_ = 0;
};

}  // namespace pathsum
