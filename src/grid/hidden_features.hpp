#pragma once

#include "grid/mesh.hpp"

namespace pathsum {

/// A state that is wherever an answer depends on V. The mean of a change of V over its square is about the
/// change of the answer.
struct Presence {
  Vector amplitude;
  double offset = 0.0;  ///< Those of the MeshPotential that it was found on.
  double ceiling = 0.0;
};

/// How much V holds between the points of a mesh that neither they nor their midpoints see, for each axis.
///
/// The mesh is shifted through a cell, along a lattice of shifts. The mean of a V that it nearly resolves
/// changes as one period of a wave along each axis. Whatever else it does is a feature narrower than the
/// spacing.
Vector hidden_strain(const System& system, const Mesh& mesh, const Presence& presence);

}  // namespace pathsum
