ddpbench_library(workloads PUBLIC ddpbench_layers)
ddpbench_uses_torch(ddpbench_workloads PRECOMPILED cifar_net.cpp conv3d.cpp resnet.cpp timed.cpp
                                                   torchscript.cpp workload.cpp)
