#include "grid/barycentric.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "grid/barycentric.cpp"
#include <hwy/foreach_target.h>

#include "lanes/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace pathsum::HWY_NAMESPACE {

void barycentric_kernel(std::span<const double> nodes, std::span<const double> values,
                        std::span<double> positions) {
  for (const std::size_t p : Columns<double>(positions.size())) {
    const Doubles position = load(&positions[p]);
    Doubles sum;
    Doubles weights;
    for (std::size_t j = 0; j < nodes.size(); ++j) {
      const double weight = (j % 2 == 0 ? 1.0 : -1.0) * (j == 0 || j + 1 == nodes.size() ? 0.5 : 1.0);
      // The tiny term keeps a position that falls on a node finite.
      const Doubles term = weight / ((position - nodes[j]) + 1e-100);
      weights = weights + term;
      sum = fma(term, values[j], sum);
    }
    store(sum / weights, &positions[p]);
  }
}

}  // namespace pathsum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pathsum {

HWY_EXPORT(barycentric_kernel);

void interpolate_from_extrema(std::span<const double> nodes, std::span<const double> values,
                              std::span<double> positions) {
  HWY_DYNAMIC_DISPATCH(barycentric_kernel)(nodes, values, positions);
}

}  // namespace pathsum
#endif
