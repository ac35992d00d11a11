#pragma once

#include <complex>

#include "pathsum/result.hpp"

namespace pathsum {

Estimate make_estimate(std::complex<double> value, bool is_complex, double statistical, double systematic);

/// The same with the phase reduced to (-pi, pi].
Estimate make_logarithm(std::complex<double> value, bool is_complex, double statistical, double systematic);

Estimate scaled(const Estimate& estimate, double factor);

}  // namespace pathsum
