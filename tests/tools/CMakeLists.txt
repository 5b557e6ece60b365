# Programs through which the Python tests reach the libraries, and a mock of NVML.

# Any program sees the mocked GPUs with LD_LIBRARY_PATH=build/fake-nvml.
add_library(fake_nvml SHARED fake_nvml.cpp)
target_link_libraries(fake_nvml PUBLIC ddpbench_flags)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fake-nvml")
# Linked in, it is also what dlopen finds under the real library's name. Recorded telemetry is
# followed all the way into the findings.
target_link_libraries(machine_tests PRIVATE fake_nvml ddpbench_importers)

if(NOT TARGET ddpbench_engine)
  return()
endif()

# The program without its engine, for the many tests that only read results. It need not load
# LibTorch, which takes a second at each start.
ddpbench_sources(sources "${PROJECT_SOURCE_DIR}/harness/cli")
list(FILTER sources EXCLUDE REGEX "/cli/measuring/")
get_target_property(libraries ddpbench LINK_LIBRARIES)
list(FILTER libraries EXCLUDE REGEX ddpbench_engine)
get_target_property(definitions ddpbench COMPILE_DEFINITIONS)
add_executable(ddpbench-reader)
ddpbench_merge_sources(ddpbench-reader 2 ${sources})
target_link_libraries(ddpbench-reader PRIVATE ${libraries})
target_compile_definitions(ddpbench-reader PRIVATE ${definitions})
target_compile_options(ddpbench-reader PRIVATE -O0)

add_executable(data_tool data_tool.cpp)
target_link_libraries(data_tool PRIVATE ddpbench_data)
set(tools feed_tool overhead_tool train_tool)
if(DDPBENCH_CUDA)
  list(APPEND tools variant_tool)
endif()
foreach(tool IN LISTS tools)
  add_executable(${tool} ${tool}.cpp)
  target_link_libraries(${tool} PRIVATE ddpbench_engine)
  ddpbench_uses_torch(${tool})
endforeach()
# It names nothing in libtorch_cuda, which registers itself when it is loaded.
target_link_options(feed_tool PRIVATE "LINKER:--no-as-needed")
