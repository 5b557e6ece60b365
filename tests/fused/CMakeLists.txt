# The same tests twice: fused_tests runs the kernels on a CPU, fused_gpu_tests on a GPU.

file(GLOB cases CONFIGURE_DEPENDS *_test.cpp)
add_library(fused_test_cases OBJECT)
ddpbench_merge_sources(fused_test_cases 2 ${cases})
target_link_libraries(fused_test_cases PUBLIC ddpbench_engine GTest::gmock GTest::gtest_main)
ddpbench_uses_torch(fused_test_cases)

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/harness/engine/tuned/kernels/*.cu")
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
add_library(emulated_kernels OBJECT ${kernels} emulator/fibers.cpp)
target_include_directories(emulated_kernels BEFORE PRIVATE emulator)
target_include_directories(emulated_kernels SYSTEM PRIVATE "${DDPBENCH_TORCH_DIR}/include")
target_link_libraries(emulated_kernels PRIVATE ddpbench_flags)
target_compile_options(emulated_kernels PRIVATE -Wno-unknown-pragmas -fno-strict-aliasing)

add_executable(fused_tests on_emulator.cpp)
target_link_libraries(fused_tests PRIVATE fused_test_cases emulated_kernels)
ddpbench_uses_torch(fused_tests)
set(slowest "*WholeModel*/folded")
add_test(NAME fused COMMAND fused_tests "--gtest_filter=-${slowest}")
add_test(NAME fused_whole_model COMMAND fused_tests "--gtest_filter=${slowest}")
set_tests_properties(fused_whole_model PROPERTIES LABELS long)

if(DDPBENCH_CUDA)
  add_executable(fused_gpu_tests on_gpu.cpp)
  target_link_libraries(fused_gpu_tests PRIVATE fused_test_cases)
  ddpbench_uses_torch(fused_gpu_tests)
else()
  # It tests a part of the tuned engine, whose other parts call the kernels.
  target_link_libraries(engine_tests PRIVATE emulated_kernels)
endif()
