# Any program sees the mocked GPUs with LD_LIBRARY_PATH=build/fake-nvml.
add_library(fake_nvml SHARED fake_nvml.cpp)
target_link_libraries(fake_nvml PUBLIC ddpbench_flags)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fake-nvml")

# Linked in, it is also what dlopen finds under the real library's name.
target_link_libraries(machine_tests PRIVATE fake_nvml)
# Recorded telemetry is followed all the way into the findings.
target_link_libraries(machine_tests PRIVATE ddpbench_analysis)
