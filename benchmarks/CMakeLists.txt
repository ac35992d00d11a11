# Each NAME.cpp becomes benchmarks/NAME in the build folder. One without a main gets Google Benchmark's.
find_package(benchmark REQUIRED)

add_custom_target(benchmarks)
file(GLOB benchmark_sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS benchmark_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(benchmark_${name} ${source})
  set_target_properties(benchmark_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(benchmark_${name} PRIVATE pathsum pathsum_internals benchmark::benchmark)
  target_link_libraries(benchmark_${name} PRIVATE benchmark::benchmark_main)
  add_dependencies(benchmarks benchmark_${name})
endforeach()
