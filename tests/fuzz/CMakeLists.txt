# Each NAME.cpp is a libFuzzer target, fuzz_NAME: see scripts/fuzz.
option(PATHSUM_FUZZ "Build the fuzzers, which need Clang" OFF)

file(GLOB fuzz_sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS fuzz_sources)
  get_filename_component(name ${source} NAME_WE)
  if(PATHSUM_FUZZ)
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    # Listed all the same, so that clang-tidy and editors know how to compile it.
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${source})
  endif()
  target_link_libraries(fuzz_${name} PRIVATE pathsum pathsum_internals)
endforeach()
