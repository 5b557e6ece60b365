# The half that trains.

find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
include("${PROJECT_SOURCE_DIR}/cmake/ImageLibraries.cmake")
set(DDPBENCH_IMAGE_LIBRARIES "${DDPBENCH_IMAGE_LIBRARIES}" PARENT_SCOPE)

# The input pipeline needs LibTorch only from data/feed on.
ddpbench_sources(data_sources data/sources data/codecs data/transforms data/loader)
list(FILTER data_sources INCLUDE REGEX "\\.cpp$")
ddpbench_library(data SOURCES ${data_sources} PUBLIC ddpbench_support nlohmann_json::nlohmann_json
                 PRIVATE ddpbench_machine JPEG::JPEG PNG::PNG ddpbench_image_libraries fmt::fmt)
# Pillow's wheels vectorise their pixel loops; GCC does so from -O3.
target_compile_options(ddpbench_data PRIVATE "$<$<CONFIG:Release>:-O3>")

ddpbench_sources(sources . "${PROJECT_SOURCE_DIR}/workloads")
list(REMOVE_ITEM sources ${data_sources})
# It has flags of its own, so it is compiled apart.
list(FILTER sources EXCLUDE REGEX "/cuda_jpeg\\.cpp$")
ddpbench_library(engine SOURCES ${sources} PUBLIC ddpbench_data ddpbench_report
                 PRIVATE ddpbench_watch nlohmann_json::nlohmann_json MPI::MPI_C rt ${CMAKE_DL_LIBS})
ddpbench_uses_torch(ddpbench_engine)

include("${PROJECT_SOURCE_DIR}/cmake/SourceDigest.cmake")
ddpbench_source_digest(ddpbench_engine)
if(DDPBENCH_CUDA)
  include("${PROJECT_SOURCE_DIR}/cmake/NvJpeg.cmake")
  target_sources(ddpbench_engine PRIVATE data/feed/cuda_jpeg.cpp)
  ddpbench_uses_nvjpeg(ddpbench_engine data/feed/cuda_jpeg.cpp)
endif()
