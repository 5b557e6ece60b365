cmake_minimum_required(VERSION 3.22)
project(ddpbench VERSION 0.1.0 LANGUAGES C CXX)

option(DDPBENCH_READER_ONLY "Build only the commands that read results: no LibTorch, CUDA or MPI" OFF)
option(DDPBENCH_TESTS "Build the tests" OFF)
option(DDPBENCH_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

include(cmake/Targets.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

# Each folder links only to folders above it.
ddpbench_folders(harness/support harness/config harness/results harness/analysis harness/importers
                 harness/report)
if(NOT DDPBENCH_READER_ONLY)
  include(cmake/LibTorch.cmake)
  ddpbench_folders(harness/runtime harness/kernels harness/timing harness/machine harness/dist
                   harness/data harness/layers harness/fused workloads harness/train harness/studies)
endif()
ddpbench_folders(harness/cli)
include(cmake/Install.cmake)

if(DDPBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
