# spdlog stays private: LibTorch ships another version of the fmt headers that it includes.
ddpbench_library(support PUBLIC Threads::Threads PRIVATE spdlog::spdlog fmt::fmt)
target_compile_definitions(ddpbench_support PRIVATE DDPBENCH_VERSION="${PROJECT_VERSION}")
# glibc has iconv built in, but the header of a GNU libiconv, such as conda's, hides it.
find_library(DDPBENCH_ICONV iconv)
if(DDPBENCH_ICONV)
  target_link_libraries(ddpbench_support PRIVATE "${DDPBENCH_ICONV}")
endif()
