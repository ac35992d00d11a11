#pragma once

#include <span>
#include <vector>

#include "generator/draw_kernels.hpp"
#include "generator/guide.hpp"
#include "lanes/random.hpp"
#include "nn/layer.hpp"
#include "stats/mixture.hpp"

namespace pathsum {

/// The learned density of a closed path's first point. Each local coordinate is a mixture of narrow
/// Gaussians, a few to a well, that leans with the coordinates before it. That makes an Ising-like model,
/// which covers more wells than could be listed. It learns mostly by reweighting its components, which is
/// nearly a linear problem.
class StartDensity {
 public:
  /// `tolerance` is that of ln Z.
  StartDensity(const Guide& guide, double beta, double tolerance);

  /// A coordinate's parameters are its mixture's outputs at rest, the layer from its clues to the
  /// amplitudes of its motions, and a weight for each parent.
  [[nodiscard]] std::size_t parameters_per_coordinate() const { return leaning().end() + draw::parent_count; }
  void initialise(std::span<float> parameters) const;
  /// Keeps each component in its well, with a least share. Training would otherwise drop a well where the
  /// network happens to start badly, and then never learn better.
  void keep_wells_alive(std::span<float> parameters) const;

  /// Writes the local coordinates and adds -ln density to `log_ratio`. Without a key it evaluates the
  /// points that are there. With a sink it adds the derivatives of ln density.
  void draw(const float* parameters, const RandomKey* key, Buffer<float>& local, float* log_ratio,
            GradientSink<float> sink = {}) const;

 private:
  /// The ways in which all of a mixture's components move together.
  enum Motion : std::uint8_t { tilt, bulge, twist, shift, stretch, swell, motion_count };

  /// Where one coordinate lies in the wells, in units of its spread.
  struct Site {
    std::vector<double> centres;
    double width = 1.0;
    double lean = 0.0;  ///< How far the field tilts it towards a well. With none, the field shifts it.
    draw::Clues clues;
    Eigen::VectorXf first_outputs;
    Eigen::MatrixXf motions;  ///< What each does to the outputs.
  };

  [[nodiscard]] Layer leaning() const { return {3 * components_, draw::clue_count, motion_count}; }
  void choose_parents(Index site, const Eigen::VectorXf& couplings);
  void cover_wells(const Guide& guide, double beta, const Vector& precisions);
  void cover_sample(const Guide& guide, const Vector& precisions);
  [[nodiscard]] GaussianMixture components_over_wells(const Site& site) const;
  void lay_out(const GaussianMixture& mixture, Site& site) const;
  /// A site's outputs where all its clues are zero.
  [[nodiscard]] Eigen::VectorXf outputs_at_rest(const float* parameters, std::size_t site) const;
  /// For each well of a site, how far its largest logit is above the least allowed.
  [[nodiscard]] std::vector<float> headroom(const float* parameters, std::size_t site) const;

  std::vector<Site> sites_;
  Eigen::MatrixXf regression_;  ///< Column i predicts coordinate i from those before it.
  Vector spread_;
  std::size_t components_ = 0;
  float defence_;
};

}  // namespace pathsum
