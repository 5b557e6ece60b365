# ddpbench_source_digest(TARGET) gives the target a definition of source_digest(), which follows the
# program's sources. It does not ask git, which an unpacked or edited tree would mislead.

function(list_program_sources result root)
  set(patterns "${root}/python/*.py")
  foreach(ending cpp hpp cu cuh)
    list(APPEND patterns "${root}/harness/[a-z]*.${ending}" "${root}/workloads/[a-z]*.${ending}")
  endforeach()
  file(GLOB_RECURSE sources ${ARGN} ${patterns})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

function(compute_source_digest result root)
  list_program_sources(sources "${root}")
  set(digests "")
  foreach(source IN LISTS sources)
    file(SHA256 "${source}" digest)
    string(APPEND digests ${digest})
  endforeach()
  string(SHA256 digest "${digests}")
  string(SUBSTRING ${digest} 0 12 digest)
  set(${result} ${digest} PARENT_SCOPE)
endfunction()

function(ddpbench_source_digest target)
  list_program_sources(sources "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/source_digest.cpp")
  # Rewritten only when it changes, so that removing a source counts too.
  file(CONFIGURE OUTPUT sources.txt CONTENT "${sources}" @ONLY)
  add_custom_command(OUTPUT "${output}" VERBATIM
                     DEPENDS ${sources} "${CMAKE_CURRENT_BINARY_DIR}/sources.txt"
                     COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${output}"
                             -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
  target_sources(${target} PRIVATE "${output}")
  # Every edit compiles it again, and LibTorch's headers would add seconds to that.
  set_source_files_properties("${output}" PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  compute_source_digest(digest "${ROOT}")
  file(WRITE "${OUTPUT}" "#include \"engine/studies/session/source_digest.hpp\"\n"
                         "const char* ddpbench::source_digest() { return \"${digest}\"; }\n")
endif()
