# Finds every library, and names all the missing ones at once with the command that installs them.

set(missing_packages "")
macro(pathsum_need package debian_package)
  find_package(${package} QUIET ${ARGN})
  if(NOT ${package}_FOUND)
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

set(BLA_VENDOR OpenBLAS)
pathsum_need(hwy libhwy-dev)
pathsum_need(Eigen3 libeigen3-dev NO_MODULE)
pathsum_need(TBB libtbb-dev)
pathsum_need(fmt libfmt-dev)
pathsum_need(nlohmann_json nlohmann-json3-dev)
pathsum_need(CLI11 libcli11-dev)
pathsum_need(tomlplusplus libtomlplusplus-dev)
pathsum_need(LAPACK libopenblas-dev)
if(PATHSUM_PYTHON)
  pathsum_need(Python python3-dev 3.11 COMPONENTS Interpreter Development.Module)
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "pathsum needs libraries that are not installed. On Debian or Ubuntu, run:\n"
                      "  sudo apt-get install ${missing_packages}\n")
endif()
