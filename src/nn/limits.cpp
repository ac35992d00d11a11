#include "nn/limits.hpp"

#include <fmt/format.h>

#include <array>
#include <cstddef>
#include <string_view>

namespace pathsum {
namespace {

constexpr std::size_t max_parameters = 4'000'000;
constexpr double max_phase_scale = 1000.0;

struct Size {
  std::string_view name;
  std::size_t value;
  std::size_t most;
};

}  // namespace

std::optional<std::string> flaw_of(const Architecture& shape) {
  const std::array<Size, 6> sizes{{{"number of inputs", shape.inputs, 1024},
                                   {"number of outputs", shape.outputs, 1024},
                                   {"width", shape.width, 1024},
                                   {"depth", shape.depth, 32},
                                   {"number of paths", shape.paths, 64},
                                   {"action width", shape.action_width, 1024}}};
  for (const auto& [name, value, most] : sizes) {
    if (value >= 1 && value <= most) continue;
    return fmt::format("The network's {} is {}, but must be from 1 to {}.", name,
                       static_cast<std::ptrdiff_t>(value), most);
  }
  const bool is_scale_in_range = shape.phase_scale >= 0.0 && shape.phase_scale <= max_phase_scale;
  if (!is_scale_in_range) {
    return fmt::format("The phase scale is {:g}, but must be from 0 to {:g}.", shape.phase_scale,
                       max_phase_scale);
  }
  if (shape.complex_readout && shape.outputs % 2 != 0) {
    return fmt::format("Complex outputs are (real, imaginary) pairs of columns, but their number is {}.",
                       shape.outputs);
  }
  const std::size_t parameters = make_network<float>(shape)->parameter_count();
  if (parameters <= max_parameters) return std::nullopt;
  return fmt::format("The network would have {} parameters, and the limit is {}; lower its width or depth.",
                     parameters, max_parameters);
}

}  // namespace pathsum
