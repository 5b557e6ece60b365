ddpbench_library(workloads PUBLIC ddpbench_layers)
ddpbench_uses_torch(ddpbench_workloads PRECOMPILED resnet.cpp timed.cpp)
