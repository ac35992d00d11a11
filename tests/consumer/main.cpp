// The main job through the C++ interface, printed as the command line's --json prints it.

#include <cstdio>
#include <pathsum/pathsum.hpp>

int main() {
  const pathsum::Problem problem{.potential = "0.05*x^4 - x^2"};
  const pathsum::Options options{.method = pathsum::Method::generator, .tolerance = 3e-3, .seed = 7};
  const pathsum::Report report{problem, options.seed, pathsum::thermo(problem, {3.0}, options)};
  return std::fputs(pathsum::to_json(report).c_str(), stdout) < 0 ? 1 : 0;
}
