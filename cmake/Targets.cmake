# How every ddpbench target is declared.

find_program(DDPBENCH_CCACHE ccache)
if(DDPBENCH_CCACHE)
  # The sloppiness settings are what ccache needs to work with precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env
      "CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime"
      "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${DDPBENCH_CCACHE}")
endif()

add_library(ddpbench_flags INTERFACE)
target_include_directories(ddpbench_flags INTERFACE "${PROJECT_SOURCE_DIR}/harness"
                                                    "${PROJECT_SOURCE_DIR}")
target_compile_options(ddpbench_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${DDPBENCH_WERROR}>>:-Werror>")

function(ddpbench_folders)
  foreach(folder IN LISTS ARGN)
    if(EXISTS "${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt")
      add_subdirectory("${folder}")
    endif()
  endforeach()
endfunction()

# ddpbench_library(NAME [SOURCES files...] [PUBLIC targets...] [PRIVATE targets...])
# Declares ddpbench_NAME, from every .cpp file of the current folder unless SOURCES names them.
function(ddpbench_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS *.cpp)
  endif()
  add_library(ddpbench_${name} STATIC ${arg_SOURCES})
  target_link_libraries(ddpbench_${name} PUBLIC ddpbench_flags ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
