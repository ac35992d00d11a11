find_package(GTest REQUIRED)
include(GoogleTest)

# Apart from the tests, since it holds kernels and has to be optimised.
add_library(emulated_gpu OBJECT emulated_gpu.cpp)
target_include_directories(emulated_gpu PRIVATE ../src)
target_compile_options(emulated_gpu PRIVATE -fno-sanitize=address)  # it checks its own memory

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(pathsum_tests ${test_sources})
target_include_directories(pathsum_tests PRIVATE .)
target_link_libraries(pathsum_tests PRIVATE pathsum pathsum_internals emulated_gpu GTest::gmock GTest::gtest_main)
target_compile_definitions(pathsum_tests PRIVATE
  PATHSUM_CLI="$<TARGET_FILE:pathsum_cli>"
  PATHSUM_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
add_dependencies(pathsum_tests pathsum_cli)

# The time goes into the library; optimising GoogleTest's macros would triple the build for nothing.
target_compile_options(pathsum_tests PRIVATE -Og)
target_precompile_headers(pathsum_tests PRIVATE
  <gmock/gmock.h> <gtest/gtest.h> <Eigen/Dense> <fmt/format.h> <nlohmann/json.hpp> <complex> <filesystem>)

gtest_discover_tests(pathsum_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)

if(MPI_FOUND)
  add_subdirectory(mpi)
endif()
add_subdirectory(../benchmarks ${PROJECT_BINARY_DIR}/benchmarks)
add_subdirectory(fuzz)
