#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "pathsum/result.hpp"

namespace pathsum {
namespace {

// In the order of the enumerators.
constexpr std::array<std::string_view, 5> method_names{"auto", "grid", "expansion", "generator", "all"};
constexpr std::array<std::string_view, 5> network_names{"auto", "gaussian", "mlp", "lstm", "feynmann"};
constexpr std::array<std::string_view, 2> recipe_names{"default", "paper"};
constexpr std::array<std::string_view, 2> device_names{"cpu", "cuda"};
constexpr std::array<std::string_view, 3> status_names{"ok", "metastable", "unreliable"};

template <class Enum, std::size_t Count>
Enum look_up(const std::array<std::string_view, Count>& names, std::string_view name, std::string_view kind) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw InputError(fmt::format("There is no {} '{}'; choose from {}.", kind, name, fmt::join(names, ", ")));
  }
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view name_of(Method method) { return method_names.at(static_cast<std::size_t>(method)); }
std::string_view name_of(NetworkKind network) { return network_names.at(static_cast<std::size_t>(network)); }
std::string_view name_of(Status status) { return status_names.at(static_cast<std::size_t>(status)); }
std::string_view name_of(Recipe recipe) { return recipe_names.at(static_cast<std::size_t>(recipe)); }
std::string_view name_of(Device device) { return device_names.at(static_cast<std::size_t>(device)); }

Device device_named(std::string_view name) { return look_up<Device>(device_names, name, "device"); }
Recipe recipe_named(std::string_view name) { return look_up<Recipe>(recipe_names, name, "recipe"); }
Method method_named(std::string_view name) { return look_up<Method>(method_names, name, "method"); }
NetworkKind network_named(std::string_view name) {
  return look_up<NetworkKind>(network_names, name, "network");
}

}  // namespace pathsum
