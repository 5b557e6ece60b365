# The kernels are left for the user to link: the program takes the GPU's, a test the emulator's.
ddpbench_sources(sources)
ddpbench_library(fused SOURCES ${sources} PUBLIC ddpbench_support)
ddpbench_uses_torch(ddpbench_fused PRECOMPILED block.cpp convolution.cpp cuda_backend.cpp resnet.cpp
                                               stem.cpp)
