# Uses ccache if it is there, with paths made relative to the checkout, so that every build under
# build/ of any copy of the sources (pip makes one) shares the same objects.

find_program(PATHSUM_CCACHE ccache)
if(PATHSUM_CCACHE AND (NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER OR CMAKE_CXX_COMPILER_LAUNCHER MATCHES "ccache$"))
  set(CMAKE_CXX_COMPILER_LAUNCHER
    ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${PATHSUM_CCACHE})
endif()
