# `cmake --build build --target reference` rewrites the generated parts of docs/. It needs no LibTorch.

ddpbench_sources(sources .)
add_executable(reference_tool)
ddpbench_merge_sources(reference_tool 2 ${sources})
target_link_libraries(reference_tool PRIVATE ddpbench_config ddpbench_results Boost::headers
                                             nlohmann_json::nlohmann_json fmt::fmt)
target_compile_options(reference_tool PRIVATE -O0)

add_custom_target(reference COMMAND reference_tool "${PROJECT_SOURCE_DIR}/docs")
