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
# These have flags of their own, so they are compiled apart.
list(FILTER sources EXCLUDE REGEX "/(cuda_jpeg\\.cpp|hopper/[^/]*)$")
ddpbench_library(engine SOURCES ${sources} PUBLIC ddpbench_data ddpbench_report
                 PRIVATE ddpbench_watch nlohmann_json::nlohmann_json MPI::MPI_C rt ${CMAKE_DL_LIBS})
ddpbench_uses_torch(ddpbench_engine)

include("${PROJECT_SOURCE_DIR}/cmake/SourceDigest.cmake")
ddpbench_source_digest(ddpbench_engine)
if(DDPBENCH_CUDA)
  include("${PROJECT_SOURCE_DIR}/cmake/NvJpeg.cmake")
  target_sources(ddpbench_engine PRIVATE data/feed/cuda_jpeg.cpp)
  ddpbench_uses_nvjpeg(ddpbench_engine data/feed/cuda_jpeg.cpp)

  # Hopper's matrix instructions exist in no other architecture, and CMake 3.25 has no name for it.
  ddpbench_sources(sources tuned/kernels/hopper)
  add_library(hopper_kernels OBJECT ${sources})
  set_target_properties(hopper_kernels PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(hopper_kernels PRIVATE -gencode=arch=compute_90a,code=sm_90a)
  target_link_libraries(hopper_kernels PRIVATE ddpbench_flags)
  target_sources(ddpbench_engine PRIVATE $<TARGET_OBJECTS:hopper_kernels>)
endif()
