#include "commands.hpp"

int main(int argc, char** argv) { return pathsum::cli::run(argc, argv); }
