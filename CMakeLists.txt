cmake_minimum_required(VERSION 3.22)
project(pathsum VERSION 0.1.0 LANGUAGES C CXX)

option(PATHSUM_TESTS "Build the tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The hot loops are vectorised by hand, so -O3 only lengthens the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-psabi)

find_package(hwy REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
set(BLA_VENDOR OpenBLAS)
find_package(LAPACK REQUIRED)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(pathsum ${library_sources})
add_library(pathsum::pathsum ALIAS pathsum)
target_compile_features(pathsum PUBLIC cxx_std_20)
target_include_directories(pathsum PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

# What the library's sources and the tests of its internals both need.
add_library(pathsum_internals INTERFACE)
target_include_directories(pathsum_internals INTERFACE src)
target_compile_definitions(pathsum_internals INTERFACE
  PATHSUM_VERSION="${PROJECT_VERSION}"
  EIGEN_USE_BLAS
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
target_link_libraries(pathsum_internals INTERFACE
  hwy::hwy Eigen3::Eigen TBB::tbb fmt::fmt nlohmann_json::nlohmann_json LAPACK::LAPACK)
target_link_libraries(pathsum PRIVATE $<BUILD_INTERFACE:pathsum_internals>)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(pathsum_cli ${cli_sources})
set_target_properties(pathsum_cli PROPERTIES OUTPUT_NAME pathsum)
target_link_libraries(pathsum_cli PRIVATE pathsum CLI11::CLI11 fmt::fmt)

if(PATHSUM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
