# pathsum-mpi, where MPI is found. Nothing else links MPI. -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON leaves it out.

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_FOUND)
  add_executable(pathsum_mpi cli/mpi/main.cpp)
  set_target_properties(pathsum_mpi PROPERTIES OUTPUT_NAME pathsum-mpi INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_libraries(pathsum_mpi PRIVATE pathsum_commands MPI::MPI_CXX)
  add_dependencies(pathsum_cli pathsum_mpi)
  install(TARGETS pathsum_mpi)
endif()
