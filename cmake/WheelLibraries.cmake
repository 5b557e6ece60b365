# Chooses the compiler and libraries of a wheel: the machine's own, or else conda-forge's. It comes
# before project(), which fixes the compiler.

set(DDPBENCH_FETCH AUTO CACHE STRING
    "Download the wheel's compiler and libraries from conda-forge: ON, OFF, or AUTO when one is missing")

# Sets `result` to CMake's complaint about what the machine lacks, or to nothing.
function(find_what_is_missing result)
  set(options "")
  foreach(name CMAKE_MAKE_PROGRAM CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_PREFIX_PATH)
    if(${name})
      string(REPLACE ";" "\\;" value "${${name}}")
      list(APPEND options "-D${name}=${value}")
    endif()
  endforeach()
  set(probe "${CMAKE_BINARY_DIR}/find_libraries")
  file(REMOVE_RECURSE "${probe}")
  execute_process(COMMAND "${CMAKE_COMMAND}" -S "${CMAKE_SOURCE_DIR}/launch/setup/find_libraries"
                          -B "${probe}" -G "${CMAKE_GENERATOR}" -DMODE=reader ${options}
                  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE complaint)
  if(failed)
    string(STRIP "${complaint}" complaint)
    string(REGEX REPLACE "\n[ \n]*" "\n  " complaint "  ${complaint}")
    set(${result} "This machine lacks a compiler or a library:\n${complaint}" PARENT_SCOPE)
  endif()
endfunction()

function(refuse_to_build why)
  file(READ "${CMAKE_SOURCE_DIR}/launch/setup/packages.sh" packages)
  string(REGEX REPLACE ".*READER_PACKAGES=\\(([^)]*)\\).*" "\\1" packages "${packages}")
  string(REGEX REPLACE "[ \n]+" " " packages "${packages}")
  message(FATAL_ERROR "${why}\nInstall these packages or their equivalents, and run pip again:\n"
                      "  sudo apt-get install ${packages}\n")
endfunction()

function(fetch_from_conda_forge prefix missing)
  message(NOTICE "Downloading a compiler and libraries from conda-forge, for this build only")
  execute_process(COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/fetch_libraries.py"
                          "${CMAKE_SOURCE_DIR}/environment.yml" "${prefix}" RESULT_VARIABLE failed)
  if(failed)
    refuse_to_build("${missing}\nThe download from conda-forge failed.")
  endif()
endfunction()

set(missing "")
if(NOT DDPBENCH_FETCH STREQUAL ON)
  find_what_is_missing(missing)
endif()
if(missing AND NOT DDPBENCH_FETCH)
  refuse_to_build("${missing}")
elseif(missing OR DDPBENCH_FETCH STREQUAL ON)
  set(fetched "${CMAKE_BINARY_DIR}/conda")
  fetch_from_conda_forge("${fetched}" "${missing}")
  set(CMAKE_C_COMPILER "${fetched}/bin/gcc")
  set(CMAKE_CXX_COMPILER "${fetched}/bin/g++")
  set(CMAKE_PREFIX_PATH "${fetched}")
  set(ENV{PATH} "${fetched}/bin:$ENV{PATH}")
  set(ENV{PKG_CONFIG_PATH} "${fetched}/lib/pkgconfig")
endif()
