#include "fit/test_rows.hpp"

#include "fit/regressor_data.hpp"

namespace pathsum {

double error_of_mean(const Regressor& surface, const Matrix& points) {
  const SurfaceParts& parts = surface.data().surface.value();
  const TestRows& rows = parts.test_rows;
  if (rows.misses.size() == 0) return surface.training().test_rmse.value_or(0.0);
  const Matrix known = parts.coverage.whitened(rows.points);
  const Matrix distances = (-2.0 * known.transpose() * parts.coverage.whitened(points)).colwise() +
                           known.colwise().squaredNorm().transpose();
  Vector shares = Vector::Zero(known.cols());
  for (const auto& from_point : distances.colwise()) {
    Index nearest = 0;
    from_point.minCoeff(&nearest);
    shares[nearest] += 1.0 / static_cast<double>(points.cols());
  }
  return std::max(std::abs(shares.dot(rows.misses)), shares.cwiseProduct(rows.misses).norm());
}

}  // namespace pathsum
