# What `cmake --install` and `cpack` deliver. The tree can be moved: it refers to its own files by
# relative paths, and bin/ddpbench finds LibTorch when it starts.

# Installs the libraries that the program needs: all that match `wanted` or do not match `unwanted`.
function(install_libraries folder wanted unwanted)
  install(CODE "set(folder [[${folder}]])\nset(wanted [[${wanted}]])\nset(unwanted [[${unwanted}]])")
  install(CODE [[
    file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "$<TARGET_FILE:ddpbench>" RESOLVED_DEPENDENCIES_VAR found
         CONFLICTING_DEPENDENCIES_PREFIX twice
         PRE_INCLUDE_REGEXES ${wanted} PRE_EXCLUDE_REGEXES ${unwanted})
    # Such as /lib and /usr/lib, where one is a link to the other.
    foreach(name IN LISTS twice_FILENAMES)
      list(GET twice_${name} 0 first)
      list(APPEND found "${first}")
    endforeach()
    file(INSTALL ${found} DESTINATION "${CMAKE_INSTALL_PREFIX}/${folder}" FOLLOW_SYMLINK_CHAIN)
  ]])
endfunction()

set(private_libraries lib/ddpbench)
install(DIRECTORY configs DESTINATION share/ddpbench)
install(DIRECTORY docs DESTINATION share/doc/ddpbench)
install(FILES README.md DESTINATION share/doc/ddpbench)
install(FILES launch/completion.bash DESTINATION share/bash-completion/completions RENAME ddpbench)

# The small libraries travel along, as a compute node seldom has them in the same versions.
set(on_the_node "^ld-" "^lib(c|m|dl|rt|pthread|util|mpi)\\.so" "^lib(torch|c10|cu|nccl|nv)")
if(CMAKE_CXX_COMPILER MATCHES "^(/usr)?/bin/")
  list(APPEND on_the_node "^lib(stdc\\+\\+|gcc_s|gomp)\\.so")
endif()

if(DDPBENCH_READER_ONLY)
  set(flavour reader)
  set_target_properties(ddpbench PROPERTIES INSTALL_RPATH "$ORIGIN/../${private_libraries}")
  install(TARGETS ddpbench DESTINATION bin)
else()
  set(flavour "torch${DDPBENCH_TORCH_VERSION}-cpu")
  set(cuda_major "")
  if(DDPBENCH_CUDA)
    set(cuda_major ${CUDAToolkit_VERSION_MAJOR})
    set(flavour "torch${DDPBENCH_TORCH_VERSION}-cuda${cuda_major}")
  endif()
  set_target_properties(ddpbench PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS ddpbench DESTINATION ${private_libraries})
  configure_file(cmake/ddpbench.sh.in installed/ddpbench @ONLY)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/installed/ddpbench" DESTINATION bin)
  install(PROGRAMS launch/mpirun.sh launch/torchrun.sh launch/slurm.sbatch launch/fleet.sbatch
          DESTINATION share/ddpbench/launch)
  install(FILES launch/setup/common.sh launch/setup/cuda.sh launch/setup/ranks.sh
          DESTINATION share/ddpbench/launch/setup)
  # Lets the program start, under srun or torchrun, on a node without Open MPI.
  install_libraries(${private_libraries}/mpi "^lib(mpi\\.|open-|pmix|event)" .)
endif()
install_libraries(${private_libraries} "^$" "${on_the_node}")

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME "ddpbench-${PROJECT_VERSION}-${flavour}-${CMAKE_SYSTEM_PROCESSOR}")
include(CPack)
