# spdlog stays private: LibTorch ships another version of the fmt headers that it includes.
ddpbench_library(support PUBLIC Threads::Threads PRIVATE spdlog::spdlog fmt::fmt)
target_compile_definitions(ddpbench_support PRIVATE DDPBENCH_VERSION="${PROJECT_VERSION}")
