# ddpbench_embed_python(TARGET) gives the target a definition of python_files(), so that the program
# carries the Python package within itself wherever it is copied.

function(ddpbench_embed_python target)
  set(root "${PROJECT_SOURCE_DIR}/python")
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/*.py")
  set(rows "")
  foreach(name IN LISTS names)
    file(READ "${root}/${name}" text)
    string(APPEND rows "{\"${name}\", R\"python(${text})python\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${root}/${name}")
  endforeach()
  file(CONFIGURE OUTPUT embedded_python.cpp @ONLY CONTENT [[
#include "watch/python_files.hpp"
std::span<const ddpbench::PythonFile> ddpbench::python_files() {
  static constexpr PythonFile kFiles[] = {@rows@};
  return kFiles;
}
]])
  target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded_python.cpp")
endfunction()
