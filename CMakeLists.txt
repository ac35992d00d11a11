cmake_minimum_required(VERSION 3.22)
project(pathsum VERSION 0.1.0 LANGUAGES C CXX)

option(PATHSUM_TESTS "Build the tests" OFF)
option(PATHSUM_PYTHON "Build the Python package" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The hot loops are vectorised by hand, so -O3 only lengthens the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-psabi)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-use-after-free)  # a false alarm inside Eigen
endif()
# The Python module links the same objects. Without the second option they would lose inlining.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)

include(cmake/ccache.cmake)
include(cmake/dependencies.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/device/")
add_library(pathsum STATIC ${library_sources})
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
include(cmake/cuda.cmake)

# The command line is a library too, because the Python package installs the same command.
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER command_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(pathsum_commands STATIC ${command_sources})
target_include_directories(pathsum_commands INTERFACE cli)
target_link_libraries(pathsum_commands PUBLIC pathsum PRIVATE CLI11::CLI11 fmt::fmt tomlplusplus::tomlplusplus)

add_executable(pathsum_cli cli/main.cpp)
set_target_properties(pathsum_cli PROPERTIES OUTPUT_NAME pathsum)
target_link_libraries(pathsum_cli PRIVATE pathsum_commands)
if(NOT SKBUILD)
  include(cmake/mpi.cmake)
endif()

if(PATHSUM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PATHSUM_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
