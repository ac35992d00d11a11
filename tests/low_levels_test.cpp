#include "linalg/low_levels.hpp"

#include "landscape/rays.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

Matrix with_eigenvalues(const Vector& values) {
  const Matrix noise = normal_matrix({.stream = 1}, values.size(), values.size());
  const Matrix axes = diagonalise(Matrix(noise + noise.transpose())).vectors;
  return axes * values.asDiagonal() * axes.transpose();
}

void expect_eigenpairs(const Matrix& matrix, Index count) {
  const Eigensystem<double> found = lowest_eigenpairs(matrix, {.count = count});
  const Vector exact = diagonalise(matrix).values;
  const double rounding = 1e-13 * exact.cwiseAbs().maxCoeff() + 1e-290;
  ASSERT_EQ(found.values.size(), count);
  EXPECT_LE((found.values - exact.head(count)).cwiseAbs().maxCoeff(), rounding);
  EXPECT_LE((matrix * found.vectors - found.vectors * found.values.asDiagonal()).cwiseAbs().maxCoeff(),
            10.0 * rounding);
  EXPECT_TRUE((found.vectors.transpose() * found.vectors).isIdentity(1e-11));
}

TEST(LowLevels, AgreeWithLapackAtEverySizeOnEveryTarget) {
  support::for_each_target([] {
    for (const Index n : {1, 2, 3, 7, 8, 9, 24, 25, 33, 70}) {
      const Matrix noise = normal_matrix({}, n, n);
      for (const Index count : {Index{1}, (n + 1) / 2, n})
        expect_eigenpairs(noise + noise.transpose(), count);
    }
  });
  expect_eigenpairs(with_eigenvalues(Vector::LinSpaced(450, -1.0, 5.0)), 40);
}

TEST(LowLevels, KeepTheVectorsOfEqualAndNearlyEqualValuesApart) {
  for (const double splitting : {0.0, 1e-16, 1e-15, 1e-14, 1e-13, 1e-11, 1e-7}) {
    for (const Index cluster : {2, 5, 40}) {
      const Vector values = Vector::NullaryExpr(40, [&](Index i) {
        return static_cast<double>(i - i % cluster) / 40.0 + 1.0 + splitting * static_cast<double>(i);
      });
      SCOPED_TRACE(testing::Message() << splitting << " in clusters of " << cluster);
      for (const Index count : {3, 40}) {
        expect_eigenpairs(with_eigenvalues(values), count);
        expect_eigenpairs(values.asDiagonal(), count);
      }
    }
  }
}

TEST(LowLevels, WorkAtAnyScale) {
  for (const double scale : {0.0, 1e-200, 1e200})
    expect_eigenpairs(scale * with_eigenvalues(Vector::LinSpaced(12, -3.0, 8.0)), 5);
}

TEST(LowLevels, AreChosenByCountCeilingOrSpan) {
  const Matrix matrix = with_eigenvalues(Vector::LinSpaced(20, 10.0, 29.0));
  EXPECT_EQ(lowest_eigenpairs(matrix, {.ceiling = 9.0}).values.size(), 0);
  EXPECT_EQ(lowest_eigenpairs(matrix, {.count = 2, .ceiling = 14.5}).values.size(), 5);
  EXPECT_EQ(lowest_eigenpairs(matrix, {.span = 6.5}).values.size(), 7);
  EXPECT_EQ(lowest_eigenpairs(matrix, {.span = HUGE_VAL}).values.size(), 20);
  EXPECT_EQ(lowest_eigenpairs(matrix, {.count = 99}).values.size(), 20);
}

}  // namespace
}  // namespace pathsum
