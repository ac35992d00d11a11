// A formula is refused with an InputError, or can be evaluated with and without its gradient.
#include "potential/formula.hpp"

#include <cstdint>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pathsum;
  try {
    const FormulaPotential formula({reinterpret_cast<const char*>(data), size}, {{"a", 2.0}, {"c", {1, -1}}});
    const std::size_t d = formula.traits().dimensions;
    Buffer<double> x(d, column_block);
    for (std::size_t n = 0; n < x.size(); ++n) x.data()[n] = 0.25 * static_cast<double>(n % 23) - 2.5;
    Buffer<double> values(4, column_block);
    Buffer<double> gradients(2 * d, column_block);
    formula.evaluate({x.view(), column_block, {values[0], values[1]}});
    formula.evaluate(
        {x.view(), column_block, {values[2], values[3]}, {gradients.view(), gradients.view().from_row(d)}});
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
