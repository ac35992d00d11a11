#pragma once

#include <cstddef>

#include "lanes/rows.hpp"

/// The kernels that weigh and move whole paths. Rows are laid out as a PathTile's are, and hold the
/// reference's modes unless said otherwise. They run on the host.
namespace pathsum::whole_path {

struct Shape {
  std::size_t rows = 0;
  std::size_t slices = 0;
};

/// A Bridge's tables, which turn white noise into a harmonic path.
struct Colouring {
  const float* from_previous = nullptr;
  const float* from_end = nullptr;
  const float* width = nullptr;
};

/// to = from + step * colouring(momenta), with a step for each path.
struct Drift {
  Colouring colouring;
  Rows<const float> momenta;
  const float* steps = nullptr;
  Rows<const float> from;
  Rows<float> to;
  Shape shape;
  std::size_t columns = 0;
};
void drift(const Drift& task);

/// A mode's harmonic action has the gradient spring (2 q_k - q_{k-1} - q_{k+1}) + stiffness q_k - force.
struct Harmonic {
  float spring = 0.0F;
  float stiffness = 0.0F;
  float force = 0.0F;
};

/// momenta -= share * step * colouring^T (the harmonic action's gradient + coupling * gradient)
struct Kick {
  Colouring colouring;
  const Harmonic* harmonic = nullptr;
  float coupling = 1.0F;
  Rows<const float> positions;
  Rows<const float> gradient;
  const float* steps = nullptr;
  float share = 1.0F;
  Rows<float> momenta;
  Shape shape;
  std::size_t columns = 0;
};
void kick(const Kick& task);

/// A mode's share of a sum over links: of the squared stretch, and of the mean square and the mean of its
/// ends.
struct Quadratic {
  double stretches = 0.0;
  double squares = 0.0;
  double positions = 0.0;
};

/// out += that sum, over all modes.
struct LinkSum {
  const Quadratic* coefficients = nullptr;
  Rows<const float> positions;
  double* out = nullptr;
  Shape shape;
  std::size_t columns = 0;
};
void add_link_sum(const LinkSum& task);

/// out[i] = length[i] * gradient[i], as a finite float. Rows are coordinates, and columns any points.
struct Narrowing {
  Rows<const double> gradient;
  const double* length = nullptr;
  Rows<float> out;
  std::size_t rows = 0;
  std::size_t columns = 0;
};
void narrow(const Narrowing& task);

/// With U = V - energy - sum (w q)^2 / 2 on `shape.slices` slices: turns the gradient of V into weight_k
/// times that of U, and adds weight_k U + gradient_weight_k |grad U|^2 to `out` unless that is null.
struct Excess {
  const double* values = nullptr;
  double energy = 0.0;
  const double* frequencies = nullptr;
  const double* weights = nullptr;
  const double* gradient_weights = nullptr;
  Rows<const float> positions;
  Rows<float> gradient;
  double* out = nullptr;
  Shape shape;
  std::size_t columns = 0;
};
void add_excess(const Excess& task);

/// -ln of the chance that a free path between two slices misses a wall, and its gradient, for one coordinate.
/// Nearer than `margin` to the wall, and beyond it, it goes on along its tangent, so that paths which start
/// outside are pushed in.
struct SoftWall {
  const float* offsets = nullptr;
  float wall = 0.0F;
  float inward = 1.0F;  ///< 1 or -1
  float step = 0.0F;
  float margin = 0.0F;
  float* gradient = nullptr;  ///< Is added to, as is the next.
  double* out = nullptr;
  std::size_t slices = 0;
  std::size_t columns = 0;
};
void add_soft_wall(const SoftWall& task);

/// Copies the paths whose `is_accepted` is not zero.
struct Acceptance {
  const float* is_accepted = nullptr;
  Rows<const float> from;
  Rows<float> to;
  std::size_t rows = 0;
  std::size_t columns = 0;
};
void accept(const Acceptance& task);

}  // namespace pathsum::whole_path
