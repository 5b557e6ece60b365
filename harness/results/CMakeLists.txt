ddpbench_library(results PUBLIC ddpbench_support PRIVATE nlohmann_json::nlohmann_json fmt::fmt)
