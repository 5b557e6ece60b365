ddpbench_sources(sources)
ddpbench_library(timing SOURCES ${sources} PUBLIC ddpbench_runtime ddpbench_kernels)
ddpbench_uses_torch(ddpbench_timing)
