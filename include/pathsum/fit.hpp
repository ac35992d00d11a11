#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pathsum/result.hpp"

namespace pathsum {

/// Examples to learn from, row after row.
struct Samples {
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  std::vector<double> inputs;
  std::vector<double> outputs;
};

/// Unset sizes are chosen from the network and the data.
struct FitOptions {
  NetworkKind network = NetworkKind::feynmann;  ///< feynmann or mlp.
  /// The outputs are (real, imaginary) pairs.
  bool is_complex = false;
  /// The one output is a potential energy, to be used as Problem::surface.
  bool is_surface = false;
  std::optional<int> width;
  std::optional<int> depth;
  int num_paths = 4;
  int action_width = 32;
  double phase_scale = 1.0;
  /// Keeps FeynmaNN's gates uniform.
  bool fixed_gates = false;
  /// The most optimiser steps to take.
  std::optional<int> steps;
  /// A surface is a polynomial plus a network that learns the rest. Unset: the degree that predicts
  /// left-out rows best. With 0 the network does all the work.
  std::optional<int> trend_degree;
};

/// A network fitted to a table. Copies share their data, and any number of threads may ask at once.
class Regressor {
 public:
  static Regressor load(const std::filesystem::path& path);
  /// `name` appears in messages.
  static Regressor from_json(const std::string& text, const std::string& name = "the network");
  void save(const std::filesystem::path& path) const;
  [[nodiscard]] std::string to_json() const;

  [[nodiscard]] const std::vector<std::string>& input_names() const;
  [[nodiscard]] const std::vector<std::string>& output_names() const;
  [[nodiscard]] const FitOptions& options() const;
  [[nodiscard]] std::size_t parameter_count() const;
  /// The status, train_rmse, test_rmse and loss_history of the fit.
  [[nodiscard]] const Result& training() const;

  /// Row after row, in and out.
  [[nodiscard]] std::vector<double> predict(std::span<const double> inputs,
                                            const Options& options = {}) const;

  struct Data;
  explicit Regressor(std::shared_ptr<const Data> data) : data_(std::move(data)) {}
  [[nodiscard]] const Data& data() const { return *data_; }

 private:
  std::shared_ptr<const Data> data_;
};

/// Of `options`, the seed, threads, max_seconds, on_progress and interrupted apply.
Regressor fit(const Samples& samples, const FitOptions& fit_options = {}, const Options& options = {});

}  // namespace pathsum
