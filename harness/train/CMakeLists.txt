ddpbench_sources(sources)
ddpbench_library(train SOURCES ${sources}
                 PUBLIC ddpbench_workloads ddpbench_data ddpbench_fused ddpbench_kernels)
ddpbench_uses_torch(ddpbench_train PRECOMPILED cuda_feed.cpp engine.cpp feed.cpp optimizer.cpp
                                               precision.cpp trainer.cpp autograd_passes.cpp
                                               cuda_tuned.cpp cifar_feed.cpp cifar_recipe.cpp
                                               validation.cpp)
if(DDPBENCH_CUDA)
  include("${PROJECT_SOURCE_DIR}/cmake/NvJpeg.cmake")
  ddpbench_uses_nvjpeg(ddpbench_train cuda_jpeg.cpp)
endif()
