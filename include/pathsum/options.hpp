#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pathsum {

enum class Method : std::uint8_t {
  automatic,  ///< The cheapest method that meets the tolerance.
  grid,       ///< Diagonalisation on a grid, in 1 to 3 dimensions.
  expansion,  ///< A sum of harmonic kernels fitted to sampled paths, in 1 to 3 dimensions.
  generator,  ///< Importance sampling of paths from a learned generator.
  all,        ///< Every method that applies, side by side.
};

/// What the generator puts on top of its harmonic bridge.
enum class NetworkKind : std::uint8_t {
  automatic,  ///< A small network, trained only as far as that pays.
  gaussian,   ///< Nothing.
  mlp,        ///< A dense network that sees all coordinates.
  lstm,       ///< The published generator: recurrent, driven by a latent vector.
  feynmann,   ///< Blocks that sum complex paths.
};

/// How an expansion is trained.
enum class Recipe : std::uint8_t {
  standard,  ///< Fitted to the path integral itself. Its name is "default".
  paper,     ///< As published: fitted to the potential's weight on smooth random paths.
};

/// Where the generator draws its paths. All else runs on the CPU.
enum class Device : std::uint8_t {
  cpu,
  cuda,  ///< The first NVIDIA GPU that the process can see.
};

struct Progress {
  std::string_view stage;
  double fraction = 0.0;  ///< Of this stage, from 0 to 1.
};

struct Options {
  Method method = Method::automatic;

  /// The wanted total error of log_kernel, of log_z, or of the ground-state energy.
  /// In `train` it is the largest error of K over the peak of |K| at that time, by default 0.003.
  /// Unset: 0.001 sqrt(dimensions) for a logarithm, and 0.001 of the zero-point energy.
  std::optional<double> tolerance;

  /// A run that is stopped by this limit returns its estimate so far, as unreliable.
  std::optional<double> max_seconds;

  /// The same seed gives the same digits on any number of threads.
  std::uint64_t seed = 0;

  /// Unset: all cores.
  std::optional<int> threads;

  Device device = Device::cpu;

  /// Time slices per path, rounded up to a multiple of 4. Unset: as many as the tolerance needs.
  std::optional<int> slices;

  NetworkKind network = NetworkKind::automatic;
  /// Gaussians in each step of the generator. Unset: 4 for the LSTM, and otherwise one that is skewed.
  std::optional<int> components;
  /// The length of the LSTM's latent vector.
  int latent = 2;

  Recipe recipe = Recipe::standard;
  /// Oscillators in an expansion. Unset: as many as the tolerance needs, or the paper's 50.
  std::optional<int> neurons;

  /// How many levels `ground` reports from the grid.
  int levels = 2;

  /// Functions of position whose means `thermo` and `ground` report.
  std::vector<std::string> observables;

  /// Makes the generator's results carry a few paths, for plots.
  bool keeps_sample_paths = false;

  /// Called on the calling thread between batches of work.
  std::function<void(const Progress&)> on_progress;

  /// Polled on the calling thread. Once it returns true, the run returns its estimate so far.
  std::function<bool()> interrupted;
};

std::string_view name_of(Method method);
std::string_view name_of(NetworkKind network);
std::string_view name_of(Recipe recipe);
std::string_view name_of(Device device);
Device device_named(std::string_view name);
Recipe recipe_named(std::string_view name);
Method method_named(std::string_view name);
NetworkKind network_named(std::string_view name);

}  // namespace pathsum
