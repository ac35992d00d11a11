#pragma once

#include <optional>

#include "linalg/matrix.hpp"

namespace pathsum {

/// Eigenvalues in rising order (of the real part), with one eigenvector per column.
template <class Scalar>
struct Eigensystem {
  Eigen::VectorX<Scalar> values;
  Eigen::MatrixX<Scalar> vectors;
};

/// Reads the lower triangle.
Eigensystem<double> diagonalise(Matrix symmetric);

/// Householder's reduction to three bands. It leaves the reflections in the matrix, and returns their
/// factors.
Vector reduce_in_blocks(Matrix& symmetric, Vector& diagonal, Vector& beside);
/// Turns eigenvectors of the bands into the matrix's.
void reflect_in_blocks(Matrix& reduced, const Vector& factors, Matrix& vectors);

/// Eigenvectors have unit Hermitian norm.
Eigensystem<Complex> diagonalise(ComplexMatrix general);

/// The lower Cholesky factor, if the matrix is positive definite.
std::optional<Matrix> cholesky(Matrix symmetric);
Matrix cholesky_solve(const Matrix& factor, Matrix right_sides);

/// The kind of processor that OpenBLAS chose its kernels for. Its digits depend on that.
const char* blas_kernels();

/// Keeps OpenBLAS on one thread while alive, since its digits depend on its thread count.
class SerialBlas {
 public:
  SerialBlas();
  ~SerialBlas();
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;

 private:
  int threads_;
};

}  // namespace pathsum
