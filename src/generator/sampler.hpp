#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "generator/ledger.hpp"
#include "generator/stepper.hpp"
#include "path/path_tile.hpp"

namespace pathsum {

/// What defines the law of a tile of paths.
struct SamplerSetup {
  const System* system = nullptr;
  const Guide* guide = nullptr;
  const Lattice* lattice = nullptr;
  const Proposal* proposal = nullptr;  ///< Null for the harmonic bridge alone.
  const Strata* strata = nullptr;      ///< With `stratum`, which paths are this sampler's to count.
  std::size_t stratum = 0;
  const Ends* ends = nullptr;  ///< On a given boundary, for the tiles that bring none of their own.
  std::size_t width = column_block;
  /// A long path is cut into segments: training takes each as a sample, and sampling resamples between.
  Index segments = 1;
  Index windows = 1;  ///< For the slicing error.
  Device device = Device::cpu;
  /// With one, a very long tile is given up once the run should stop.
  Executor* executor = nullptr;
};

/// For each segment, each path's log weight and the derivatives of its log density.
struct TrainingRecord {
  Buffer<double> log_weights;
  Buffer<float> derivatives;  ///< [segment][parameter][path]
  bool wants_derivatives = true;
};

struct TileRequest {
  RandomKey key;
  Ledger::Extras extras;
  /// These paths are weighed as if they had been drawn, and never resampled. On the CPU only.
  const PathTile* followed = nullptr;
  TrainingRecord* record = nullptr;
  /// On a given boundary: one column per path.
  const Matrix* starts = nullptr;
  const Matrix* ends = nullptr;
  /// Is shown every slice, as offsets from the mean path. Paths are then never resampled.
  std::function<void(Index, const Buffer<float>&)> on_slice;
};

/// Draws one tile of weighted paths at a time, slice by slice, or follows given ones. One thread owns it.
/// What goes in and what comes out is on the host, whatever the device.
class Sampler {
 public:
  explicit Sampler(const SamplerSetup& setup);

  /// Returns false if it gave up; no path then has any weight.
  bool run(const TileRequest& request);

  /// The same, and keeps the paths, which are then never resampled.
  bool run(TileRequest request, PathTile& kept);

  [[nodiscard]] const SamplerSetup& setup() const { return setup_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  /// Less the lattice's log_constant; minus infinity for a path with no weight.
  [[nodiscard]] const double* log_weights() const { return log_weights_; }
  /// With that constant.
  [[nodiscard]] Eigen::ArrayXd absolute_log_weights() const;
  /// Of drawing each path, on the CPU and with Extras::density. A weight times this is exp(-action).
  [[nodiscard]] Eigen::ArrayXd log_densities() const;
  /// Positions on a few slices, corrected to fourth order, as offsets from the mean path. Few tiles
  /// need them, so they stay on the device.
  [[nodiscard]] const std::vector<Buffer<float>>& snapshots() const { return snapshots_; }

  /// Arithmetic per path, by which work is budgeted.
  static double operations(const SamplerSetup& setup);

 private:
  enum WeightRow : std::uint8_t { proposal_part, total, last_cut, weight_rows };

  Sampler(const SamplerSetup& setup, std::unique_ptr<Stream>&& stream);
  /// Its members are made within the scope, and so on the device.
  Sampler(const SamplerSetup& setup, std::unique_ptr<Stream>&& stream, const Stream::Scope& scope);

  void start(const TileRequest& request);
  /// Writes the modes of a followed tile's slice.
  void read_slice(const PathTile& paths, Index k, Buffer<float>& modes);
  void follow(Index k, const TileRequest& request);
  void advance(Index k, const TileRequest& request);
  void complete_slice(Index k, const TileRequest& request);
  void predict_next(Index k, const TileRequest& request);
  void update_totals();
  [[nodiscard]] bool is_cut(Index k) const {
    return k == (segment_ + 1) * setup_.lattice->slices / setup_.segments;
  }
  void cut(Index k, const TileRequest& request);
  void resample(const RandomKey& key, const Eigen::ArrayXd& prediction);
  void reject_foreign_paths();
  [[nodiscard]] bool should_give_up(Index k) const;
  void record_segment(TrainingRecord& record, const Eigen::ArrayXd& prediction);
  /// Where the kernels add up a record's derivatives.
  Buffer<float>& derivatives(TrainingRecord& record) {
    return stream_ ? device_derivatives_ : record.derivatives;
  }
  static bool is_training(const TileRequest& request) {
    return request.record != nullptr && request.record->wants_derivatives;
  }
  GradientSink<float> sink(const TileRequest& request, Index segment);

  std::unique_ptr<Stream> stream_;
  SamplerSetup setup_;
  std::size_t dimensions_;
  std::optional<Stepper> stepper_;
  Ledger ledger_;
  Slice now_;
  Slice previous_;
  Slice first_;
  Buffer<float> end_modes_;
  Buffer<float> predicted_;
  Buffer<float> noise_;
  Buffer<float> mode_noise_;
  Buffer<float> log_ratio_;
  Buffer<double> weights_;
  Buffer<std::uint32_t> ancestors_;
  Buffer<float> device_derivatives_;
  const double* log_weights_ = nullptr;
  double log_start_weight_ = 0.0;
  std::vector<Index> snapshot_slices_;
  std::vector<Buffer<float>> snapshots_;
  Eigen::VectorXf snapshot_shift_;
  Index segment_ = 0;
};

}  // namespace pathsum
