# Builds an importable package in <build>/python/pathsum.

execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_cmake_dir OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed ERROR_QUIET)
if(failed)
  message(FATAL_ERROR "The Python package needs nanobind. Run:\n  ${Python_EXECUTABLE} -m pip install nanobind\n")
endif()
# pip unpacks nanobind in a new folder for each build. A copy at a fixed place lets ccache hit.
cmake_path(GET nanobind_cmake_dir PARENT_PATH nanobind_root)
file(COPY ${nanobind_root}/ DESTINATION ${PROJECT_BINARY_DIR}/nanobind PATTERN __pycache__ EXCLUDE)
find_package(nanobind REQUIRED CONFIG PATHS ${PROJECT_BINARY_DIR}/nanobind/cmake NO_DEFAULT_PATH)

set(package_dir ${CMAKE_CURRENT_BINARY_DIR}/pathsum)
nanobind_add_module(pathsum_python NB_SUPPRESS_WARNINGS binding/module.cpp binding/run.cpp)
set_target_properties(pathsum_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package_dir})
target_include_directories(pathsum_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(pathsum_python PRIVATE pathsum_commands)
# Another extension in the process may hold a different Eigen or Highway.
target_link_options(pathsum_python PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)

file(GLOB package_sources CONFIGURE_DEPENDS pathsum/*.py pathsum/*.pyi pathsum/py.typed)
file(MAKE_DIRECTORY ${package_dir})
foreach(source IN LISTS package_sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package_dir}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS pathsum_python LIBRARY DESTINATION pathsum)
endif()
