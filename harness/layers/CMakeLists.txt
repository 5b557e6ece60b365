ddpbench_library(layers PUBLIC ddpbench_dist PRIVATE nlohmann_json::nlohmann_json)
ddpbench_uses_torch(ddpbench_layers PRECOMPILED batch_norm.cpp layer.cpp sync_batch_norm.cpp
                                                weights.cpp)
