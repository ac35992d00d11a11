#pragma once

#include <vector>

#include "generator/draw_kernels.hpp"
#include "linalg/matrix.hpp"

namespace pathsum {

/// Each row's `count` largest entries, row after row.
std::vector<draw::Neighbour> largest_entries(const Matrix& matrix, Index count);

/// A square matrix in single precision, which is applied by its entries that aren't zero if they are few.
class Transform {
 public:
  Transform() = default;
  explicit Transform(const Matrix& matrix);

  [[nodiscard]] bool is_sparse() const { return !sparse_.empty(); }
  void apply(Rows<const float> in, Rows<float> out, std::size_t columns) const;
  void apply(const Buffer<float>& in, Buffer<float>& out) const {
    apply(in.view(), out.view(), in.columns());
  }

 private:
  std::size_t size_ = 0;
  Eigen::MatrixXf dense_;
  std::vector<draw::Neighbour> sparse_;
};

}  // namespace pathsum
