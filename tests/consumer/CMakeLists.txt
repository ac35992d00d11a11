# A project that knows pathsum only as installed. scripts/check-packages builds it outside the checkout.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(pathsum REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE pathsum::pathsum)
