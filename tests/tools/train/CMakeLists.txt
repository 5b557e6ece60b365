add_executable(feed_probe feed_probe.cpp)
target_link_libraries(feed_probe PRIVATE ddpbench_train)
ddpbench_uses_torch(feed_probe PRECOMPILED feed_probe.cpp)
# It names nothing in libtorch_cuda, which registers itself when it is loaded.
target_link_options(feed_probe PRIVATE "LINKER:--no-as-needed")
