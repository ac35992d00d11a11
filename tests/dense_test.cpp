#include "lanes/dense.hpp"

#include "support.hpp"

namespace pathsum {
namespace {

using support::normal_buffer;

// Row counts on both sides of the kernels' register blocks.
constexpr std::size_t row_counts[]{1, 2, 3, 5, 6, 7, 13};
constexpr std::size_t columns = 2 * column_block;

template <class T>
class Dense : public testing::Test {
 public:
  static constexpr double tolerance = 2000 * std::numeric_limits<T>::epsilon();
};
using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(Dense, Precisions);

template <class T>
double product_error(std::size_t outputs, std::size_t inputs, bool is_transposed, bool adds) {
  const Buffer<T> numbers = normal_buffer<T>(outputs, inputs + 1, 1);
  const Buffer<T> in = normal_buffer<T>(inputs + 1, columns, 2);  // never null
  const Buffer<T> old = normal_buffer<T>(outputs, columns, 3);
  Buffer<T> out = normal_buffer<T>(outputs, columns, 3);
  const T* bias = numbers.data() + outputs * inputs;
  const Weights<T> weights = is_transposed ? Weights<T>{numbers.data(), inputs, outputs}.transposed()
                                           : Weights<T>{numbers.data(), outputs, inputs};
  multiply(DenseProduct<T>{weights, in.view(), out.view(), columns, adds ? bias : nullptr, adds});
  double error = 0.0;
  for (std::size_t o = 0; o < outputs; ++o) {
    for (std::size_t c = 0; c < columns; ++c) {
      double sum = adds ? bias[o] + old[o][c] : 0.0;
      for (std::size_t i = 0; i < inputs; ++i)
        sum += numbers.data()[is_transposed ? i * outputs + o : o * inputs + i] * in[i][c];
      error = std::max(std::abs(sum - out[o][c]), error);
    }
  }
  return error;
}

template <class T>
double outer_error(std::size_t lefts, std::size_t rights, std::size_t lanes) {
  const Buffer<T> left = normal_buffer<T>(lefts, columns, 1);
  const Buffer<T> right = normal_buffer<T>(std::max<std::size_t>(rights, 1), columns, 2);
  Buffer<T> sums(lefts * right.rows(), lanes);
  sums.fill(1);
  accumulate(OuterProduct<T>{left.view(),
                             lefts,
                             rights > 0 ? right.view() : Rows<const T>{},
                             right.rows(),
                             columns,
                             {sums.data(), lanes}});
  for (std::size_t p = 0; p < sums.rows(); ++p) {
    for (std::size_t c = 0; c < columns; ++c)
      sums[p][c % lanes] -= left[p / right.rows()][c] * (rights > 0 ? right[p % rights][c] : 1);
  }
  double error = 0.0;
  for (std::size_t n = 0; n < sums.size(); ++n) error = std::max(std::abs(sums.data()[n] - 1.0), error);
  return error;
}

TYPED_TEST(Dense, EveryTargetMultipliesAsPlainLoopsDo) {
  support::for_each_target([] {
    for (const std::size_t outputs : row_counts) {
      for (const std::size_t inputs : {0, 1, 9}) {
        EXPECT_LT(product_error<TypeParam>(outputs, inputs, false, false), TestFixture::tolerance);
        EXPECT_LT(product_error<TypeParam>(outputs, inputs, true, true), TestFixture::tolerance);
      }
    }
  });
}

TYPED_TEST(Dense, EveryTargetSumsGradientsPerBatchOrPerPath) {
  support::for_each_target([] {
    for (const std::size_t lefts : row_counts) {
      for (const std::size_t rights : {0, 1, 4, 7}) {
        for (const std::size_t lanes : {std::size_t{1}, column_block, columns})
          EXPECT_LT(outer_error<TypeParam>(lefts, rights, lanes), TestFixture::tolerance);
      }
    }
  });
}

}  // namespace
}  // namespace pathsum
