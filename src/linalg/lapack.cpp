#include "linalg/lapack.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <vector>

// The Fortran interface, with the hidden lengths of its character arguments last.
// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
extern "C" {
void dsyevd_(const char*, const char*, const int*, double*, const int*, double*, double*, const int*, int*,
             const int*, int*, std::size_t, std::size_t);
void dsytrd_(const char*, const int*, double*, const int*, double*, double*, double*, double*, const int*,
             int*, std::size_t);
void dormtr_(const char*, const char*, const char*, const int*, const int*, double*, const int*,
             const double*, double*, const int*, double*, const int*, int*, std::size_t, std::size_t,
             std::size_t);
void zgeev_(const char*, const char*, const int*, pathsum::Complex*, const int*, pathsum::Complex*,
            pathsum::Complex*, const int*, pathsum::Complex*, const int*, pathsum::Complex*, const int*,
            double*, int*, std::size_t, std::size_t);
void dpotrf_(const char*, const int*, double*, const int*, int*, std::size_t);
void dpotrs_(const char*, const int*, const int*, const double*, const int*, double*, const int*, int*,
             std::size_t);
char* openblas_get_corename();
int openblas_get_num_threads();
void openblas_set_num_threads(int);
}
// NOLINTEND(readability-identifier-naming,readability-named-parameter)

namespace pathsum {
namespace {

constexpr int block_size = 64;

void check(int info, const char* routine) {
  if (info != 0) throw std::runtime_error(fmt::format("LAPACK's {} failed with code {}.", routine, info));
}

template <class T>
int length(const std::vector<T>& work) {
  return static_cast<int>(work.size());
}

}  // namespace

Eigensystem<double> diagonalise(Matrix symmetric) {
  const int n = static_cast<int>(symmetric.rows());
  const std::size_t size = n;
  Vector values(n);
  std::vector<double> work(1 + (6 + block_size) * size + 2 * size * size);
  std::vector<int> integers(3 + 5 * size);
  const int work_size = length(work);
  const int integer_size = length(integers);
  int info = 0;
  dsyevd_("V", "L", &n, symmetric.data(), &n, values.data(), work.data(), &work_size, integers.data(),
          &integer_size, &info, 1, 1);
  check(info, "dsyevd");
  return {std::move(values), std::move(symmetric)};
}

Vector reduce_in_blocks(Matrix& symmetric, Vector& diagonal, Vector& beside) {
  const int n = static_cast<int>(symmetric.rows());
  Vector factors(n);
  std::vector<double> work(std::size_t{block_size} * n);
  const int work_size = length(work);
  int info = 0;
  beside[0] = 0.0;
  dsytrd_("L", &n, symmetric.data(), &n, diagonal.data(), &beside[1], factors.data(), work.data(), &work_size,
          &info, 1);
  check(info, "dsytrd");
  return factors;
}

void reflect_in_blocks(Matrix& reduced, const Vector& factors, Matrix& vectors) {
  const int n = static_cast<int>(vectors.rows());
  const int count = static_cast<int>(vectors.cols());
  std::vector<double> work(std::size_t{block_size} * (count + block_size + 1));
  const int work_size = length(work);
  int info = 0;
  dormtr_("L", "L", "N", &n, &count, reduced.data(), &n, factors.data(), vectors.data(), &n, work.data(),
          &work_size, &info, 1, 1, 1);
  check(info, "dormtr");
}

Eigensystem<Complex> diagonalise(ComplexMatrix general) {
  const int n = static_cast<int>(general.rows());
  const std::size_t size = n;
  ComplexVector values(n);
  ComplexMatrix vectors(n, n);
  std::vector<Complex> work((2 + 2 * block_size) * size);
  std::vector<double> reals(2 * size);
  const int work_size = length(work);
  int info = 0;
  zgeev_("N", "V", &n, general.data(), &n, values.data(), nullptr, &n, vectors.data(), &n, work.data(),
         &work_size, reals.data(), &info, 1, 1);
  check(info, "zgeev");
  std::vector<Index> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return values[i].real(); });
  return {values(order), vectors(Eigen::indexing::all, order)};
}

std::optional<Matrix> cholesky(Matrix symmetric) {
  const int n = static_cast<int>(symmetric.rows());
  int info = 0;
  dpotrf_("L", &n, symmetric.data(), &n, &info, 1);
  if (info != 0 || !symmetric.diagonal().allFinite()) return std::nullopt;
  symmetric.triangularView<Eigen::StrictlyUpper>().setZero();
  return symmetric;
}

Matrix cholesky_solve(const Matrix& factor, Matrix right_sides) {
  const int n = static_cast<int>(factor.rows());
  const int count = static_cast<int>(right_sides.cols());
  int info = 0;
  dpotrs_("L", &n, &count, factor.data(), &n, right_sides.data(), &n, &info, 1);
  check(info, "dpotrs");
  return right_sides;
}

const char* blas_kernels() { return openblas_get_corename(); }

// Setting the count, even to 1, would restart OpenBLAS's threads if they have been stopped.
SerialBlas::SerialBlas() : threads_(openblas_get_num_threads()) {
  if (threads_ > 1) openblas_set_num_threads(1);
}

SerialBlas::~SerialBlas() {
  if (threads_ > 1) openblas_set_num_threads(threads_);
}

}  // namespace pathsum
