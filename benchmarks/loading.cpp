// How long a formula and a table take to load, at two sizes each.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "exec/executor.hpp"
#include "pathsum/files.hpp"
#include "pathsum/pathsum.hpp"

namespace pathsum {
namespace {

double milliseconds(const std::function<void()>& work) {
  double best = HUGE_VAL;
  for (int repeat = 0; repeat < 5; ++repeat) {
    const Stopwatch clock;
    work();
    best = std::min(best, clock.seconds());
  }
  return 1e3 * best;
}

void report(const std::string& name, const std::string& text,
            const std::function<void(const std::filesystem::path&)>& load) {
  const std::filesystem::path path = std::filesystem::temp_directory_path() / "pathsum-loading.txt";
  write_atomically(path, text);
  const double reading = milliseconds([&] { static_cast<void>(read_text(path, text.size())); });
  fmt::print("| {} | {:.2f} | {:.3g} | {:.3g} |\n", name, static_cast<double>(text.size()) / 1e6, reading,
             milliseconds([&] { load(path); }));
  std::filesystem::remove(path);
}

void run() {
  fmt::print("\n### Loading\n\n| input | MB | reading the bytes, ms | loading, ms |\n|---|---|---|---|\n");
  for (const int terms : {4'000, 40'000}) {
    std::string formula = "0";
    for (int t = 0; t < terms; ++t) {
      formula += fmt::format("+{:.5f}*x{}*x{}*x{}*x{}", 1.5 + std::sin(t), 1 + t % 31, 1 + t % 29, 1 + t % 23,
                             1 + t % 19);
    }
    report(fmt::format("formula of {} terms, compiled with its gradient", terms), formula,
           [](const std::filesystem::path& path) {
             dimensions({.potential = read_text(path, std::size_t{1} << 30)});
           });
  }
  for (const int rows : {100'000, 1'000'000}) {
    std::string table = "x,V\n";
    for (int r = 0; r < rows; ++r) table += fmt::format("{:.6f},{:.10f}\n", 1e-5 * r, std::sin(1e-5 * r));
    report(fmt::format("table of {} rows, as numbers", rows), table,
           [](const std::filesystem::path& path) { static_cast<void>(Table::read(path).numbers({0, 1})); });
  }
}

}  // namespace
}  // namespace pathsum

int main() { pathsum::run(); }  // NOLINT(bugprone-exception-escape): a failed benchmark may abort
