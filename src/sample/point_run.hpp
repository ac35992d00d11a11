#pragma once

#include <optional>
#include <vector>

#include "generator/conditioned.hpp"
#include "sample/auditor.hpp"
#include "sample/controller.hpp"

namespace pathsum {

/// A ConditionedGenerator at one pair of ends, within one tile of the study's executor.
class PointRun {
 public:
  struct Request {
    double tolerance = 0.0;
    std::size_t first_tiles = 0;
    double most_paths = HUGE_VAL;
    int most_refinements = 0;  ///< Of the slices.
    bool looks_between_slices = true;
    bool is_joined = false;  ///< With annealed paths, which count what the generator misses.
    Device device = Device::cpu;
  };

  /// Draws the first tiles, on as many slices as they show to be needed.
  PointRun(const Study& study, const ConditionedGenerator& generator, const Ends& ends,
           const Request& request, const RandomKey& key);

  /// The weight that a run to the tolerance would miss, by annealed paths.
  [[nodiscard]] double audit();
  Controller::Outcome run();

  [[nodiscard]] Controller& controller() { return *controller_; }
  [[nodiscard]] Index slices() const { return lattice_->slices; }
  [[nodiscard]] const Study& study() const { return study_; }

 private:
  void begin(Index slices);

  Executor executor_;
  Study study_;
  const ConditionedGenerator& generator_;
  Ends ends_;
  Request request_;
  RandomKey key_;
  int refinements_ = 0;
  std::optional<Lattice> lattice_;
  SamplerSetup setup_;
  std::optional<Controller> controller_;
};

/// ln K in x for each pair of ends, to the given total error, in log_kernel. It takes at least 1,024 paths a
/// point, and shares the points between ranks and threads. Where the generator fails its audit or its weights
/// are too uneven, the point is solved afresh, as without a model.
std::vector<Result> estimate_points(const Study& study, const ConditionedGenerator& generator,
                                    const std::vector<Ends>& points,
                                    const std::vector<double>& relative_errors, const RandomKey& key);

}  // namespace pathsum
