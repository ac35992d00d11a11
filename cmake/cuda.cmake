# Gives the library its CUDA driver if there is an nvcc of version 12 or later, and otherwise a refusal.

option(PATHSUM_CUDA "Build the CUDA back end if nvcc is found" ON)
set(PATHSUM_HAS_CUDA OFF)

if(PATHSUM_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Machine code for Turing, Ampere, Ada and Hopper. The driver compiles Turing's PTX for any later GPU.
    set(CMAKE_CUDA_ARCHITECTURES 75 80-real 90-real)
  endif()
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
    if(CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA" AND CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
      set(PATHSUM_HAS_CUDA ON)
    endif()
  endif()
endif()
message(STATUS "The CUDA back end is ${PATHSUM_HAS_CUDA}")

if(PATHSUM_HAS_CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # unknown to CMake before 3.25.2
  # Not the library's own source, so that its flags and its language don't reach those who link it.
  add_library(pathsum_cuda OBJECT src/device/cuda.cu)
  # Warning 554 is a false alarm about a conversion that a constraint has removed.
  set_target_properties(pathsum_cuda PROPERTIES
    CUDA_STANDARD 20
    CUDA_STANDARD_REQUIRED ON
    CUDA_EXTENSIONS OFF
    CUDA_COMPILER_LAUNCHER "${CMAKE_CXX_COMPILER_LAUNCHER}"
    COMPILE_OPTIONS "--expt-relaxed-constexpr;-Werror=cross-execution-space-call;--diag-suppress=554")
  target_include_directories(pathsum_cuda PRIVATE include src)
  target_sources(pathsum PRIVATE $<TARGET_OBJECTS:pathsum_cuda>)
  # The static runtime looks for a driver only when it is first called.
  target_link_libraries(pathsum PRIVATE CUDA::cudart_static)
else()
  target_sources(pathsum PRIVATE ${PROJECT_SOURCE_DIR}/src/device/no_cuda.cpp)
endif()
