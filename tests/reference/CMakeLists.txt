# `cmake --build build --target reference` rewrites the generated parts of docs/.
# A build without LibTorch knows no workloads, so it leaves the table of config keys as it is.

ddpbench_sources(sources .)
add_executable(reference_tool)
ddpbench_merge_sources(reference_tool 2 ${sources})
target_link_libraries(reference_tool PRIVATE ddpbench_config ddpbench_results Boost::headers
                                             nlohmann_json::nlohmann_json fmt::fmt)
target_compile_options(reference_tool PRIVATE -O0)
if(TARGET ddpbench_engine)
  target_link_libraries(reference_tool PRIVATE ddpbench_engine)
  target_compile_definitions(reference_tool PRIVATE DDPBENCH_WITH_WORKLOADS=1)
endif()

add_custom_target(reference COMMAND reference_tool "${PROJECT_SOURCE_DIR}/docs")
