#include "option_table.hpp"

#include <array>

namespace pathsum::cli {
namespace {

constexpr std::string_view solving = "kernel thermo ground paths train";
constexpr std::string_view every = "kernel thermo ground paths train fit predict";
constexpr std::string_view reporting = "kernel thermo ground paths train fit";
constexpr std::string_view by_any_method = "kernel thermo ground train";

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
    {"paths", "Weighted paths between two ends, as CSV",
     "pathsum paths --potential 'x^4' --from -1 --to 1 --time 2 --count 100 --output paths.csv"},
    {"train", "Train once, for kernel --model to answer anywhere in a range",
     "pathsum train --potential 'x^4' --method expansion --range -2:2 --time 1:2 --save model.json"},
    {"fit", "Fit a network to a table",
     "pathsum fit --data energies.csv --inputs r,angle --outputs energy --surface --save surface.json"},
    {"predict", "Add a fitted network's outputs to a table",
     "pathsum predict --model surface.json --data points.csv --output predicted.csv"},
});

constexpr auto options = std::to_array<OptionSpec>({
    {"from", "P", "kernel paths", question, "Start: one number per coordinate, or one for all"},
    {"to", "P", "kernel paths", question, "End point"},
    {"time", "t", "kernel paths train", question, "Euclidean time; for train, a window LOW:HIGH"},
    {"count", "N", "paths", question, "How many paths (100)"},
    {"range", "LOW:HIGH", "train", question, "The end points to cover: per coordinate, or one for all"},
    {"model", "FILE", "kernel predict", question, "Answer from a file made by train or fit"},
    {"data", "FILE", "fit predict", question, "The table"},
    {"inputs", "LIST", "fit", question, "Its input columns, by name or number"},
    {"outputs", "LIST", "fit", question, "Its output columns"},
    {"complex", "", "fit", question, "The outputs are pairs of real and imaginary parts"},
    {"surface", "", "fit", question, "The output is a potential energy, for --potential-model"},
    {"points", "FILE", "kernel", question, "A table with columns from, to, time (from1, from2, ...)"},
    {"beta", "LIST", "thermo", question, "Inverse temperatures, separated by commas"},
    {"temperature", "LIST", "thermo", question, "Temperatures, in place of --beta"},
    {"levels", "N", "ground", question, "How many levels the grid reports (2)"},
    {"observable", "FORMULA", "thermo ground", question, "Also report the mean of this; repeatable"},

    {"potential", "FORMULA", solving, problem, "V in x, y, z or x1, x2, ... or x[k]; i is the imaginary unit"},
    {"potential-file", "FILE", solving, problem, "A file that holds the formula"},
    {"table", "FILE", solving, problem, "A curve in one coordinate, as columns of x and V"},
    {"columns", "A,B", solving, problem, "The table's columns, by name or number (the first two)"},
    {"potential-model", "FILE", solving, problem, "A surface made by fit --surface"},
    {"problem", "FILE.toml", every, problem, "Options as keys of a file; the command line overrides it"},
    {"set", "NAME=VALUE", solving, problem, "A parameter of the formula; repeatable. For train, NAME=LOW:HIGH"},
    {"domain", "LOW:HIGH", solving, problem, "Hard walls: per coordinate, or one for all; inf for none"},
    {"units", "E,L,M", solving, problem, "hartree eV meV cm-1 kJ/mol kcal/mol K, bohr angstrom nm, me u"},
    {"mass", "LIST", solving, problem, "One per coordinate, or one for all (1)"},
    {"hbar", "NUMBER", solving, problem, "Planck's reduced constant (1)"},

    {"method", "NAME", by_any_method, run, "auto (the cheapest that suffices), grid, expansion, generator or all"},
    {"tolerance", "ERROR", solving, run, "Wanted error of ln K, ln Z or the ground-state energy"},
    {"max-seconds", "SECONDS", every, run, "Stop then, and print the estimate so far"},
    {"seed", "N", every, run, "The same seed gives the same digits (0)"},
    {"threads", "N", every, run, "How many cores to use (all)"},
    {"slices", "N", solving, run, "Time slices per path (as the tolerance needs)"},
    {"device", "NAME", every, run, "Where the generator draws its paths: cpu or cuda"},
    {"network", "NAME", reporting, run, "auto, gaussian, mlp, lstm or feynmann; fit takes feynmann or mlp"},
    {"components", "N", solving, run, "Gaussians in each step of the generator (4 for lstm, else 1)"},
    {"latent", "N", solving, run, "The length of the LSTM's latent vector (2)"},
    {"recipe", "NAME", by_any_method, run, "How an expansion is trained: default or paper"},
    {"neurons", "N", by_any_method, run, "Oscillators in an expansion (as the tolerance needs)"},
    {"resume", "", "train", run, "Go on from the checkpoint of a generator's training"},
    {"width", "N", "fit", run, "Units per layer"},
    {"depth", "N", "fit", run, "Layers or blocks"},
    {"num-paths", "N", "fit", run, "FeynmaNN's paths per block (4)"},
    {"action-width", "N", "fit", run, "Units in FeynmaNN's action network (32)"},
    {"phase-scale", "NUMBER", "fit", run, "A factor on FeynmaNN's phases (1)"},
    {"fixed-gates", "", "fit", run, "Keep FeynmaNN's gates uniform"},
    {"trend-degree", "N", "fit", run, "The degree of the polynomial under a surface (the best on held-out rows)"},
    {"steps", "N", "fit", run, "The most optimiser steps to take"},

    {"json", "", every, output, "Print JSON in place of the table"},
    {"output", "FILE.csv", every, output, "The results as CSV; for train, an expansion's oscillators"},
    {"report", "FILE.html", reporting, output, "A page with plots"},
    {"save", "FILE", "train fit", output, "Where the model goes"},
    {"quiet", "", every, output, "No progress bar and no notes"},
});
// clang-format on

}  // namespace

std::span<const CommandSpec> command_table() { return commands; }
std::span<const OptionSpec> option_table() { return options; }

}  // namespace pathsum::cli
