#include "commands.hpp"
#include "launcher.hpp"

int main(int argc, char** argv) {
  pathsum::cli::stop_blas_threads();
  return pathsum::cli::run(argc, argv);
}
