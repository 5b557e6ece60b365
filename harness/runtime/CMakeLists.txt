ddpbench_sources(sources)
ddpbench_library(runtime SOURCES ${sources} PUBLIC ddpbench_config ddpbench_results PRIVATE rt)
ddpbench_uses_torch(ddpbench_runtime)
