#pragma once

#include <Eigen/Core>
#include <complex>

namespace pathsum {

using Complex = std::complex<double>;
using Index = Eigen::Index;
using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;
using ComplexVector = Eigen::VectorXcd;
using ComplexMatrix = Eigen::MatrixXcd;

constexpr double square(double x) { return x * x; }

}  // namespace pathsum
