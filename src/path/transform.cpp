#include "path/transform.hpp"

#include <algorithm>
#include <numeric>

namespace pathsum {

std::vector<draw::Neighbour> largest_entries(const Matrix& matrix, Index count) {
  std::vector<draw::Neighbour> entries;
  std::vector<std::uint32_t> order(matrix.cols());
  for (Index i = 0; i < matrix.rows(); ++i) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + count, {},
                              [&](Index j) { return -std::abs(matrix(i, j)); });
    for (Index n = 0; n < count; ++n) entries.push_back({order[n], static_cast<float>(matrix(i, order[n]))});
  }
  return entries;
}

Transform::Transform(const Matrix& matrix) : size_(matrix.rows()) {
  if (matrix.size() == 0) return;
  // This is far below the rounding of the row's largest entry.
  const Eigen::ArrayXd negligible = 1e-11 * matrix.cwiseAbs().rowwise().maxCoeff();
  const Index count = (matrix.array().abs().colwise() - negligible > 0.0).rowwise().count().maxCoeff();
  if (count > 0 && 4 * count <= matrix.cols()) {
    sparse_ = largest_entries(matrix, count);
  } else {
    dense_ = matrix.cast<float>();
  }
}

void Transform::apply(Rows<const float> in, Rows<float> out, std::size_t columns) const {
  if (is_sparse()) {
    draw::combine({mirror(sparse_), sparse_.size() / size_, in, out, size_, columns});
  } else {
    multiply(DenseProduct<float>{{dense_.data(), size_, size_, 1, size_}, in, out, columns});
  }
}

}  // namespace pathsum
