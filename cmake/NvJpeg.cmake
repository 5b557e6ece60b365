# nvJPEG for `decoder: gpu`. Only its header is needed here: the program loads the library when it
# is asked for, from the folder found now or else from the system's.

set(DDPBENCH_NVJPEG_DIR "" CACHE PATH "Holds nvJPEG's include/ and lib/, if the CUDA toolkit lacks them")

# ddpbench_uses_nvjpeg(TARGET SOURCE)
function(ddpbench_uses_nvjpeg target source)
  set(wheels "${nvidia_wheels}/cu${CUDAToolkit_VERSION_MAJOR}" "${nvidia_wheels}/nvjpeg")
  find_path(headers nvjpeg.h PATHS ${DDPBENCH_NVJPEG_DIR} ${CUDAToolkit_INCLUDE_DIRS} ${wheels}
            PATH_SUFFIXES include NO_DEFAULT_PATH NO_CACHE)
  if(NOT headers)
    message(WARNING "No nvjpeg.h was found, so this build has no `decoder: gpu`. Run "
                    "launch/setup.sh, or set DDPBENCH_NVJPEG_DIR.")
    return()
  endif()
  get_filename_component(folder "${headers}/../lib" ABSOLUTE)
  if(NOT EXISTS "${folder}/libnvjpeg.so.${CUDAToolkit_VERSION_MAJOR}")
    set(folder "${CUDAToolkit_LIBRARY_DIR}")
  endif()
  # A package brings it along, as neither a compute node nor LibTorch's wheel need have it.
  set(name "libnvjpeg.so.${CUDAToolkit_VERSION_MAJOR}")
  get_filename_component(library "${folder}/${name}" REALPATH)
  install(FILES "${library}" DESTINATION lib/ddpbench RENAME "${name}" OPTIONAL)
  # Searched last, as a wheel's folder also holds CUDA headers that may differ from the toolkit's.
  set_source_files_properties("${source}" PROPERTIES
    COMPILE_DEFINITIONS "DDPBENCH_NVJPEG_FOLDER=\"${folder}\"" COMPILE_OPTIONS "-idirafter;${headers}")
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
endfunction()
