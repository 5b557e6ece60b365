find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
ddpbench_library(data PUBLIC ddpbench_support PRIVATE JPEG::JPEG PNG::PNG fmt::fmt)
# Pillow's wheels vectorise their pixel loops; GCC does so from -O3.
target_compile_options(ddpbench_data PRIVATE "$<$<CONFIG:Release>:-O3>")
