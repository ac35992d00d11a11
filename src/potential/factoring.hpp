#pragma once

#include "potential/graph.hpp"

namespace pathsum {

/// A polynomial with many more terms than variables, as a sum of monomials times sums of monomials of half
/// the degree. A term then costs one multiplication, and one more in the gradient. The variables may be any
/// expressions, which are never multiplied out. Anything else is returned as it is.
Term factored(Graph& graph, Term sum);

}  // namespace pathsum
