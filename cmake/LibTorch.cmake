# LibTorch as the target ddpbench_torch. PyTorch's own CMake package is not used: with a CUDA wheel
# it insists on a CUDA toolkit, and a machine without one should still get the CPU program.

set(DDPBENCH_TORCH_DIR "" CACHE PATH "The torch folder of a PyTorch wheel, or an unpacked LibTorch")
option(DDPBENCH_CUDA "Build the GPU code; needs a CUDA toolkit of LibTorch's major version" OFF)

if(NOT EXISTS "${DDPBENCH_TORCH_DIR}/lib/libtorch_cpu.so")
  message(FATAL_ERROR "No LibTorch in '${DDPBENCH_TORCH_DIR}'. Run launch/setup.sh, or set "
                      "DDPBENCH_TORCH_DIR, or build with -DDDPBENCH_READER_ONLY=ON.")
endif()
# The header with the version has moved between releases.
find_file(version_header version.h PATHS "${DDPBENCH_TORCH_DIR}/include/torch"
          PATH_SUFFIXES headeronly csrc/api/include/torch NO_DEFAULT_PATH NO_CACHE REQUIRED)
file(STRINGS "${version_header}" version_line REGEX "\"[0-9]+\\.[0-9]+\\.")
string(REGEX MATCH "[0-9]+\\.[0-9]+" DDPBENCH_TORCH_VERSION "${version_line}")
if(DDPBENCH_TORCH_VERSION VERSION_LESS 2.8)
  message(FATAL_ERROR "${DDPBENCH_TORCH_DIR} is LibTorch ${DDPBENCH_TORCH_VERSION}; the build needs "
                      "2.8 or later. launch/setup.sh installs it.")
endif()
get_filename_component(nvidia_wheels "${DDPBENCH_TORCH_DIR}/../nvidia" ABSOLUTE)

add_library(ddpbench_torch INTERFACE)
target_include_directories(ddpbench_torch SYSTEM INTERFACE
  "${DDPBENCH_TORCH_DIR}/include" "${DDPBENCH_TORCH_DIR}/include/torch/csrc/api/include")
# <fmt/...> resolves to LibTorch's copy here, which has no library. Its symbols are versioned, so it
# coexists with the system's as long as no fmt type crosses a header of ours.
target_compile_definitions(ddpbench_torch INTERFACE FMT_HEADER_ONLY USE_DISTRIBUTED
                                                    DDPBENCH_CUDA=$<BOOL:${DDPBENCH_CUDA}>)
target_link_libraries(ddpbench_torch INTERFACE "${DDPBENCH_TORCH_DIR}/lib/libtorch_cpu.so"
                                               "${DDPBENCH_TORCH_DIR}/lib/libc10.so")
target_link_options(ddpbench_torch INTERFACE "LINKER:--allow-shlib-undefined")
# DT_RPATH, unlike the linker's default DT_RUNPATH, ranks above LD_LIBRARY_PATH. So a loaded module
# cannot replace the wheel's LibTorch, NCCL or CUDA runtime.
target_link_options(ddpbench_torch INTERFACE "LINKER:--disable-new-dtags")
# The wheel's folders come before those of conda's or a module's libraries.
list(APPEND CMAKE_BUILD_RPATH "${DDPBENCH_TORCH_DIR}/lib")

if(DDPBENCH_CUDA)
  # Take the headers from the chosen compiler's toolkit, and not from the first one on PATH.
  if(CMAKE_CUDA_COMPILER MATCHES "^(.+)/bin/nvcc$" AND NOT DEFINED CUDAToolkit_ROOT)
    set(CUDAToolkit_ROOT "${CMAKE_MATCH_1}")
  endif()
  find_package(CUDAToolkit REQUIRED)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 90)  # 8.9 runs the code for 8.6, as in PyTorch.
    if(CUDAToolkit_VERSION_MAJOR LESS 13)
      list(PREPEND CMAKE_CUDA_ARCHITECTURES 70-real)
    endif()
  endif()
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)
  set(CMAKE_CUDA_STANDARD 17)
  enable_language(CUDA)
  # From 12.8 on, nvcc warns in every file that CUDA 13 drops the V100.
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Wno-deprecated-gpu-targets>")

  # The wheel's own runtime and NCCL come first: c10d's classes embed NCCL's structs.
  # HINTS would rank below CMAKE_PREFIX_PATH, so the wheel's folders get a search of their own.
  find_file(DDPBENCH_CUDART "libcudart.so.${CUDAToolkit_VERSION_MAJOR}" NO_DEFAULT_PATH NO_CACHE
    PATHS "${nvidia_wheels}/cu${CUDAToolkit_VERSION_MAJOR}/lib" "${nvidia_wheels}/cuda_runtime/lib"
          "${CUDAToolkit_LIBRARY_DIR}" REQUIRED)
  find_file(DDPBENCH_NCCL libnccl.so.2 PATHS "${nvidia_wheels}/nccl/lib" NO_DEFAULT_PATH NO_CACHE)
  find_path(DDPBENCH_NCCL_INCLUDE nccl.h PATHS "${nvidia_wheels}/nccl/include" NO_DEFAULT_PATH NO_CACHE)
  # These search only if LibTorch came without NCCL.
  find_library(DDPBENCH_NCCL NAMES libnccl.so.2 nccl REQUIRED NO_CACHE)
  find_path(DDPBENCH_NCCL_INCLUDE nccl.h REQUIRED NO_CACHE)
  foreach(library IN ITEMS "${DDPBENCH_NCCL}" "${DDPBENCH_CUDART}")
    get_filename_component(folder "${library}" DIRECTORY)
    list(APPEND CMAKE_BUILD_RPATH "${folder}")
  endforeach()
  target_include_directories(ddpbench_torch SYSTEM INTERFACE "${DDPBENCH_NCCL_INCLUDE}"
                                                             ${CUDAToolkit_INCLUDE_DIRS})
  # LibTorch's headers include those of cuBLAS and its like. The compiler that set-up fetches comes
  # without them, but PyTorch's wheels have them.
  find_path(cublas_headers cublas_v2.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CACHE)
  if(NOT cublas_headers)
    file(GLOB wheel_headers LIST_DIRECTORIES true "${nvidia_wheels}/*/include")
    target_include_directories(ddpbench_torch SYSTEM INTERFACE ${wheel_headers})
  endif()
  target_compile_definitions(ddpbench_torch INTERFACE USE_C10D_NCCL)
  target_link_libraries(ddpbench_torch INTERFACE
    "${DDPBENCH_TORCH_DIR}/lib/libtorch_cuda.so" "${DDPBENCH_TORCH_DIR}/lib/libc10_cuda.so"
    "${DDPBENCH_CUDART}" "${DDPBENCH_NCCL}")
endif()

# A module's CPATH outranks every system folder, unless it is listed among them itself.
string(REPLACE ":" ";" module_headers "$ENV{CPATH}")
list(FILTER module_headers INCLUDE REGEX "^/")
target_include_directories(ddpbench_torch SYSTEM INTERFACE ${module_headers})

# ddpbench_uses_torch(TARGET): its C++ files get LibTorch's main headers, precompiled.
# The time of a step is spent inside LibTorch, so -O1 costs nothing and builds much faster.
function(ddpbench_uses_torch target)
  target_link_libraries(${target} PRIVATE ddpbench_torch)
  # Ahead of conda's or a module's folder, whose fmt or nccl.h would be mixed with LibTorch's.
  get_target_property(headers ddpbench_torch INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(${target} SYSTEM BEFORE PRIVATE ${headers})
  target_compile_options(${target} PRIVATE "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O1>")
  if(NOT target STREQUAL ddpbench_precompiled)
    target_precompile_headers(${target} REUSE_FROM ddpbench_precompiled)
  endif()
endfunction()

file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(ddpbench_precompiled OBJECT "${PROJECT_BINARY_DIR}/precompiled.cpp")
target_link_libraries(ddpbench_precompiled PRIVATE ddpbench_flags Threads::Threads)
ddpbench_uses_torch(ddpbench_precompiled)
target_precompile_headers(ddpbench_precompiled PRIVATE
  <ATen/ATen.h> <fmt/format.h> <torch/csrc/autograd/custom_function.h>
  <torch/csrc/distributed/c10d/ProcessGroup.hpp> <torch/nn/module.h>)
