ddpbench_library(report PUBLIC ddpbench_analysis PRIVATE nlohmann_json::nlohmann_json fmt::fmt)
