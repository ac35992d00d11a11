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

# Only the readers report coverage, so the same library is quick enough for the tests.
if(PATHSUM_FUZZ)
  get_target_property(readers pathsum SOURCES)
  foreach(source IN LISTS readers)
    file(STRINGS ${source} reads_json REGEX "json" LIMIT_COUNT 1)
    if(reads_json OR source MATCHES "/(store/.*|syntax|lowering|graph|complex_terms|tape|formula)\\.cpp$")
      set_property(SOURCE ${source} TARGET_DIRECTORY pathsum APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
    endif()
  endforeach()
endif()
