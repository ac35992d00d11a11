# `cmake --install`: the command, the library, its headers, and what find_package(pathsum) reads.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/pathsum)

# The library is static, so whoever links it links these too.
target_link_libraries(pathsum INTERFACE
  "$<INSTALL_INTERFACE:$<LINK_ONLY:hwy::hwy>;$<LINK_ONLY:TBB::tbb>;$<LINK_ONLY:fmt::fmt>;$<LINK_ONLY:LAPACK::LAPACK>>")

install(TARGETS pathsum_cli)
install(TARGETS pathsum EXPORT pathsum INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/pathsum TYPE INCLUDE)
install(EXPORT pathsum NAMESPACE pathsum:: FILE pathsum-targets.cmake DESTINATION ${config_dir})
write_basic_package_version_file(pathsum-config-version.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/pathsum-config.cmake pathsum-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pathsum-config.cmake ${PROJECT_BINARY_DIR}/pathsum-config-version.cmake
  DESTINATION ${config_dir})
