configure_file(launch.in ${PROJECT_BINARY_DIR}/launch @ONLY)
target_sources(pathsum_tests PRIVATE command_test.cpp)

add_executable(pathsum_team_tests team_test.cpp)
target_link_libraries(pathsum_team_tests PRIVATE pathsum pathsum_internals GTest::gmock MPI::MPI_CXX)
target_compile_options(pathsum_team_tests PRIVATE -Og)
add_dependencies(pathsum_tests pathsum_team_tests)
add_test(NAME Team.OnThreeRanks COMMAND ${PROJECT_BINARY_DIR}/launch 3 $<TARGET_FILE:pathsum_team_tests>)
