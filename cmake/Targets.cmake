# How every ddpbench target is declared.

find_program(DDPBENCH_CCACHE ccache)
if(DDPBENCH_CCACHE)
  # The sloppiness settings are what ccache needs to work with precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env
      "CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime"
      "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${DDPBENCH_CCACHE}")
endif()
if(NOT DDPBENCH_WERROR)
  foreach(language CXX CUDA)
    list(PREPEND CMAKE_${language}_COMPILER_LAUNCHER bash "${CMAKE_CURRENT_LIST_DIR}/keep_warnings.sh")
  endforeach()
endif()

add_library(ddpbench_flags INTERFACE)
target_include_directories(ddpbench_flags INTERFACE "${PROJECT_SOURCE_DIR}/harness"
                                                    "${PROJECT_SOURCE_DIR}")
target_compile_options(ddpbench_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  # It takes a private type of a merged file for a mistake in a header.
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${DDPBENCH_WERROR}>>:-Werror>"
  "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${DDPBENCH_WERROR}>>:--Werror=all-warnings>")

# ddpbench_sources(VARIABLE FOLDER...): the sources in and below the folders. A build without CUDA
# leaves out the .cu files and those named cuda_*.cpp.
function(ddpbench_sources variable)
  set(sources "")
  foreach(folder IN LISTS ARGN)
    get_filename_component(folder "${folder}" ABSOLUTE)
    file(GLOB_RECURSE found CONFIGURE_DEPENDS "${folder}/*.cpp" "${folder}/*.cu")
    list(APPEND sources ${found})
  endforeach()
  if(NOT DDPBENCH_CUDA)
    list(FILTER sources EXCLUDE REGEX "/cuda_[^/]*$|\\.cu$")
  endif()
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# ddpbench_merge_sources(TARGET DEPTH SOURCE...): compiles the .cpp files of a folder as one unit, so
# that the compiler and clang-tidy read the large headers once per folder. Folders more than DEPTH
# below the project's root count as their parent. Files of one unit cannot reuse a private name.
#
# CMake's own unity build names its files by absolute paths, which ccache cannot share between two
# checkouts.
function(ddpbench_merge_sources target depth)
  set(units "")
  foreach(source IN LISTS ARGN)
    if(NOT source MATCHES "\\.cpp$")
      target_sources(${target} PRIVATE "${source}")
      continue()
    endif()
    file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}" "${source}")
    string(REPLACE "/" ";" folders "${path}")
    list(POP_BACK folders)
    list(SUBLIST folders 0 ${depth} folders)
    list(JOIN folders "-" unit)
    list(APPEND units ${unit})
    string(APPEND text_of_${unit} "#include \"${path}\"\n")
  endforeach()
  list(REMOVE_DUPLICATES units)
  foreach(unit IN LISTS units)
    set(file "${PROJECT_BINARY_DIR}/units/${target}/${unit}.cpp")
    file(CONFIGURE OUTPUT "${file}" CONTENT "${text_of_${unit}}" @ONLY)
    target_sources(${target} PRIVATE "${file}")
  endforeach()
endfunction()

# ddpbench_library(NAME [SOURCES files...] [PUBLIC targets...] [PRIVATE targets...])
# Declares ddpbench_NAME, from the sources below the folder NAME unless SOURCES names them.
function(ddpbench_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  if(NOT arg_SOURCES)
    ddpbench_sources(arg_SOURCES ${name})
  endif()
  add_library(ddpbench_${name} STATIC)
  ddpbench_merge_sources(ddpbench_${name} 3 ${arg_SOURCES})
  target_link_libraries(ddpbench_${name} PUBLIC ddpbench_flags ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
