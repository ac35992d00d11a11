#include "store/units.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <numbers>
#include <span>

#include "store/cells.hpp"

namespace pathsum {
namespace {

// CODATA 2022, in SI units.
constexpr double planck = 6.62607015e-34;
constexpr double electron_volt = 1.602176634e-19;
constexpr double boltzmann_constant = 1.380649e-23;
constexpr double avogadro = 6.02214076e23;
constexpr double light_speed = 299792458.0;

struct Unit {
  std::string_view name;
  double size;
  std::string_view alias;
};

constexpr std::array energies{
    Unit{"hartree", 4.3597447222060e-18, "Eh"}, Unit{"eV", electron_volt},
    Unit{"meV", 1e-3 * electron_volt},          Unit{"cm-1", 100.0 * planck* light_speed, "cm^-1"},
    Unit{"kJ/mol", 1000.0 / avogadro},          Unit{"kcal/mol", 4184.0 / avogadro},
    Unit{"K", boltzmann_constant, "kelvin"}};
constexpr std::array lengths{Unit{"bohr", 5.29177210544e-11, "a0"}, Unit{"angstrom", 1e-10, "\u00C5"},
                             Unit{"nm", 1e-9}};
constexpr std::array masses{Unit{"me", 9.1093837139e-31}, Unit{"u", 1.66053906892e-27, "amu"}};

const Unit& find_unit(std::span<const Unit> units, std::string_view name, std::string_view kind) {
  const auto is_spelt = [&](std::string_view known) {
    // A capital M would mean mega.
    return !name.starts_with("MeV") && !name.empty() &&
           std::ranges::equal(known, name, [](unsigned char a, unsigned char b) {
             return std::tolower(a) == std::tolower(b);
           });
  };
  std::vector<std::string_view> names;
  for (const Unit& unit : units) {
    if (is_spelt(unit.name) || is_spelt(unit.alias)) return unit;
    names.push_back(unit.name);
  }
  throw InputError(
      fmt::format("'{}' is not a unit of {}; choose from {}.", name, kind, fmt::join(names, ", ")));
}

}  // namespace

Units::Units(const Problem& problem) : hbar(problem.hbar), time_per_beta(problem.hbar) {
  if (problem.units.empty()) return;
  if (problem.hbar != 1.0) throw InputError("The units fix hbar, so it can't be set as well.");
  std::vector<std::string_view> names;
  split_cells(problem.units, ',', names);
  if (names.size() != 1 && names.size() != 3) {
    throw InputError(fmt::format("The units must be ENERGY or ENERGY,LENGTH,MASS, not '{}'.", problem.units));
  }
  const Unit& energy_unit = find_unit(energies, names[0], "energy");
  energy = energy_unit.name;
  boltzmann = boltzmann_constant / energy_unit.size;
  if (names.size() == 1) return;
  const Unit& length_unit = find_unit(lengths, names[1], "length");
  const Unit& mass_unit = find_unit(masses, names[2], "mass");
  length = length_unit.name;
  mass = mass_unit.name;
  hbar =
      planck / (2.0 * std::numbers::pi) / (std::sqrt(energy_unit.size * mass_unit.size) * length_unit.size);
}

std::string Units::bracketed_energy() const {
  return energy.find_first_of("/-") == std::string::npos ? energy : "(" + energy + ")";
}

std::string Units::density(std::size_t dimensions) const {
  return length.empty() ? "" : fmt::format("{}^-{}", length, dimensions);
}

}  // namespace pathsum
