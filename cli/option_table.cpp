#include "option_table.hpp"

#include <array>

namespace pathsum::cli {
namespace {

constexpr std::string_view solving = "kernel thermo ground";
constexpr std::string_view every = solving;

constexpr std::string_view question = "The question";
constexpr std::string_view problem = "The problem";
constexpr std::string_view run = "The run";
constexpr std::string_view output = "Output";

// clang-format off
constexpr auto commands = std::to_array<CommandSpec>({
    {"kernel", "The propagator K = <to| exp(-time H / hbar) |from>",
     "pathsum kernel --potential '0.05*x^4 - x^2' --from -3 --to 3 --time 3"},
    {"thermo", "ln Z, free energy, energy, entropy, heat capacity and density",
     "pathsum thermo --potential '0.05*x^4 - x^2' --beta 1,3 --method all"},
    {"ground", "The ground state: its energy, gap and density",
     "pathsum ground --potential 'x^4 + y^4 + x*y' --levels 4"},
});

constexpr auto options = std::to_array<OptionSpec>({
    {"from", "P", "kernel", question, "Start: one number per coordinate, or one for all"},
    {"to", "P", "kernel", question, "End point"},
    {"time", "t", "kernel", question, "Euclidean time"},
    {"points", "FILE", "kernel", question, "A table with columns from, to, time (from1, from2, ...)"},
    {"beta", "LIST", "thermo", question, "Inverse temperatures, separated by commas"},
    {"temperature", "LIST", "thermo", question, "Temperatures, in place of --beta"},
    {"levels", "N", "ground", question, "How many levels the grid reports (2)"},
    {"observable", "FORMULA", "thermo ground", question, "Also report the mean of this; repeatable"},

    {"potential", "FORMULA", solving, problem, "V in x, y, z or x1, x2, ... or x[k]; i is the imaginary unit"},
    {"potential-file", "FILE", solving, problem, "A file that holds the formula"},
    {"set", "NAME=VALUE", solving, problem, "A parameter of the formula; repeatable"},
    {"mass", "LIST", solving, problem, "One per coordinate, or one for all (1)"},
    {"hbar", "NUMBER", solving, problem, "Planck's reduced constant (1)"},

    {"method", "NAME", solving, run, "auto (the cheapest that suffices), grid, generator or all"},
    {"tolerance", "ERROR", solving, run, "Wanted error of ln K, ln Z or the ground-state energy"},
    {"max-seconds", "SECONDS", every, run, "Stop then, and print the estimate so far"},
    {"seed", "N", every, run, "The same seed gives the same digits (0)"},
    {"threads", "N", every, run, "How many cores to use (all)"},
    {"slices", "N", solving, run, "Time slices per path (as the tolerance needs)"},
    {"network", "NAME", solving, run, "The generator's: auto, gaussian or mlp"},

    {"json", "", every, output, "Print JSON in place of the table"},
    {"output", "FILE.csv", every, output, "Also write the results as CSV"},
    {"quiet", "", every, output, "No progress bar and no notes"},
});
// clang-format on

}  // namespace

std::span<const CommandSpec> command_table() { return commands; }
std::span<const OptionSpec> option_table() { return options; }

}  // namespace pathsum::cli
