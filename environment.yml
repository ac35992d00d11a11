# What ./run installs in build/conda where apt can't be used.
name: pathsum
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=14
  - cmake
  - ninja
  - ccache
  - libhwy
  - eigen
  - openblas
  - tbb-devel
  - fmt
  - cli11
  - tomlplusplus
  - nlohmann_json
  - gtest
  - gmock
  - benchmark
  - python
