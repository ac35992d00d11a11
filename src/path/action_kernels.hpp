#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "potential/potential.hpp"

/// The kernels that weigh a slice, in double precision. Rows are coordinates and columns are paths.
namespace pathsum::action {

/// An action of this size or more means that the path has no weight.
inline constexpr double forbidden = 1e100;

/// A fluctuation, stretched about the path's first one if `factor` is not 1.
struct Stretched {
  Rows<const float> now;
  Rows<const float> first;
  double factor = 1.0;
};

/// x = length * (mean + offset), kept within the walls.
struct Placement {
  Stretched offset;
  const double* mean = nullptr;
  const double* length = nullptr;
  const double* low = nullptr;
  const double* high = nullptr;
  Rows<double> x;
  std::size_t rows = 0;
  std::size_t columns = 0;
};
void place(const Placement& task);

/// What the accumulators need of a slice, with U = V - reference. Imaginary parts follow the real ones.
enum Term : std::uint8_t {
  excess,         // U
  excess_slope,   // |grad U|^2, a plain square for complex V
  tilt,           // the reference action's linear term
  potential,      // V less the reference's least energy
  slope_overlap,  // grad U . grad V

  term_count,
};

struct Weighing {
  PotentialBatch batch;
  Stretched offset;
  Stretched pull;  ///< The reference's gradient, less that on the mean path.
  const double* length = nullptr;
  const double* mean_pull = nullptr;
  const double* tilt = nullptr;
  double mean_energy = 0.0;
  double least_energy = 0.0;
  Rows<double> terms;
  Rows<float> excess_gradient;  ///< Real part; may be null.
  double* undefined = nullptr;  ///< Set to 1 where V is NaN; may be null.
  std::size_t rows = 0;
  std::size_t columns = 0;
};
void weigh(const Weighing& task);

/// out += sum_m spring_m (q_m - previous_m)^2 + trap_m stretched(q_m)^2
struct Links {
  Stretched modes;
  Rows<const float> previous;
  const double* spring = nullptr;
  const double* trap = nullptr;
  double* out = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
};
void add_links(const Links& task);

/// out -= ln of the chance that a path between two slices touches no wall. That is known for a free
/// path; the reference's pull acts, to second order, as a shift of the slices by step^2 / 12 of it.
struct Walls {
  struct End {
    Rows<const float> offset;
    Rows<const float> pull;
    const double* mean = nullptr;
    const double* mean_pull = nullptr;
  };

  End now;
  End previous;
  const double* low = nullptr;
  const double* high = nullptr;
  double step = 0.0;
  double* out = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
};
void add_walls(const Walls& task);

/// (re, im) = exp(re + i im), in place; `im` may be null.
struct Exponentials {
  double* re = nullptr;
  double* im = nullptr;
  std::size_t columns = 0;
};
void exponentiate(const Exponentials& task);

/// ratio += share * (exp(change) - 1), and change = 0. The imaginary planes may be null.
struct WindowEnd {
  std::array<double*, 2> change{};
  std::array<double*, 2> ratio{};
  double share = 1.0;
  std::size_t columns = 0;
};
void end_window(const WindowEnd& task);

/// What halving one link does to a path's weight. The rule on the link and its midpoint exceeds that on the
/// link alone by change = odd - even, where odd = s(middle) - (s(a) + s(b)) / 2 for the finer rule's term s,
/// and even is the rest of the gradient terms. Under the finer rule all slices are alike, so odd exp(-change)
/// has a mean of zero; adding it to exp(-change) - 1 cancels the noise of first order.
struct Halving {
  std::array<Rows<const double>, 2> ends;  ///< Terms, as are the middle's.
  Rows<const double> middle;
  double step = 0.0;   ///< From an end to the middle.
  double links = 1.0;  ///< How many links this one stands for.
  bool is_first = true;
  double* weights = nullptr;  ///< What the earlier halvings did; unread on the first.
  double* out = nullptr;      ///< Is added to.
  std::size_t columns = 0;
};
void halve(const Halving& task);

/// Moves log_ratio into `gains`, where it has more digits. Then total = constant + gains - action - walls,
/// or minus infinity for a path with no weight.
struct Totals {
  float* log_ratio = nullptr;
  double* gains = nullptr;
  const double* action = nullptr;
  const double* walls = nullptr;
  double constant = 0.0;
  double* total = nullptr;
  std::size_t columns = 0;
};
void add_up(const Totals& task);

}  // namespace pathsum::action
