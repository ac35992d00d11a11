#pragma once

#include <cstdint>

#include "linalg/matrix.hpp"

namespace pathsum {

/// The ends of a propagator, in the system's coordinates.
struct Ends {
  Vector from;
  Vector to;
  double beta = 0.0;  ///< time / hbar
};

/// How long the paths of an integral last, and how they start and close.
struct Boundary {
  enum class Kind : std::uint8_t {
    trace,   ///< A path starts anywhere and returns there. The integral is Z.
    pinned,  ///< All paths join one pair of ends. The integral is K.
    given,   ///< Each path is told its own ends.
  };

  static Boundary trace(double beta) { return {Kind::trace, beta}; }
  static Boundary pinned(const Ends& ends) { return {Kind::pinned, ends.beta, ends.from, ends.to}; }
  static Boundary given(double beta) { return {Kind::given, beta}; }

  [[nodiscard]] bool is_closed() const { return kind == Kind::trace; }
  [[nodiscard]] bool is_pinned() const { return kind == Kind::pinned; }
  [[nodiscard]] Ends ends() const { return {from, to, beta}; }

  Kind kind = Kind::trace;
  double beta = 0.0;
  Vector from;  ///< Empty unless pinned, as is the next.
  Vector to;
};

}  // namespace pathsum
