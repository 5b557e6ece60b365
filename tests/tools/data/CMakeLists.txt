add_executable(data_probe data_probe.cpp)
target_link_libraries(data_probe PRIVATE ddpbench_data)
