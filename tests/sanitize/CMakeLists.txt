# The readers under libFuzzer, ASan and UBSan, and the loader's tests under TSan. This is a project
# of its own, for clang, and compiles only the sources that those need.
cmake_minimum_required(VERSION 3.22)
project(ddpbench_sanitize LANGUAGES C CXX)

set(DDPBENCH_TORCH_DIR "" CACHE PATH "The torch folder of a PyTorch wheel")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
get_filename_component(harness "${PROJECT_SOURCE_DIR}/../../harness" ABSOLUTE)
foreach(package Threads fmt spdlog yaml-cpp nlohmann_json Boost ZLIB JPEG PNG GTest)
  find_package(${package} REQUIRED)
endforeach()

include_directories("${harness}")
add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer)
add_compile_definitions(DDPBENCH_VERSION="0" DDPBENCH_RAPIDJSON _GLIBCXX_ASSERTIONS)
link_libraries(spdlog::spdlog fmt::fmt Threads::Threads Boost::headers ZLIB::ZLIB hwloc ${CMAKE_DL_LIBS})

# sources_in(VARIABLE FOLDER...)
function(sources_in variable)
  list(TRANSFORM ARGN REPLACE ".+" "${harness}/\\0/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "/cuda_[^/]*$")
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

set(data engine/data/sources engine/data/codecs engine/data/transforms engine/data/loader)
sources_in(sources support config results machine ledger analysis importers ${data})
add_library(readers STATIC ${sources} "${harness}/engine/layers/safetensors.cpp")
set(checks -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
target_compile_options(readers PUBLIC ${checks} -fsanitize=fuzzer-no-link
                                      "SHELL:-idirafter \"${DDPBENCH_TORCH_DIR}/include\"")
target_link_options(readers PUBLIC ${checks} -fsanitize=fuzzer)
target_link_libraries(readers PUBLIC nlohmann_json::nlohmann_json ${YAML_CPP_LIBRARIES} JPEG::JPEG PNG::PNG
                                     "${DDPBENCH_TORCH_DIR}/lib/libc10.so")
foreach(reader config result safetensors log step_log links trace image)
  add_executable(fuzz_${reader} fuzz_${reader}.cpp)
  target_link_libraries(fuzz_${reader} PRIVATE readers)
endforeach()

sources_in(sources support results machine ${data})
add_executable(loader_threads ${sources} ../unit/data/loader_test.cpp)
target_compile_options(loader_threads PRIVATE -fsanitize=thread)
target_link_options(loader_threads PRIVATE -fsanitize=thread)
target_link_libraries(loader_threads PRIVATE nlohmann_json::nlohmann_json JPEG::JPEG PNG::PNG
                                             GTest::gmock GTest::gtest_main)
set_source_files_properties(../unit/data/loader_test.cpp PROPERTIES INCLUDE_DIRECTORIES "${harness}/..")
