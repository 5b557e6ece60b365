# What a wheel holds beside the Python package, relative to the environment that it is installed in:
#   bin/ddpbench        the program itself, so that no script stands between a job and its signals
#   libexec/ddpbench/   every library that it needs, except glibc's
#   share/ddpbench/     the sources that `ddpbench setup` builds, with configs, scripts and manual

# Not lib/, which `pip install --target` leaves out.
set(private_libraries libexec/ddpbench)
# DT_RPATH, unlike DT_RUNPATH, also serves the libraries' own needs, and outranks LD_LIBRARY_PATH.
target_link_options(ddpbench PRIVATE "LINKER:--disable-new-dtags")
install(CODE "set(built [[$<TARGET_FILE:ddpbench>]])
              set(program [[${SKBUILD_SCRIPTS_DIR}/ddpbench]])
              set(libraries [[${SKBUILD_DATA_DIR}/${private_libraries}]])
              set(rpath [[$ORIGIN/../${private_libraries}]])
              set(strip [[${CMAKE_STRIP}]])")
set_target_properties(ddpbench PROPERTIES INSTALL_RPATH "$ORIGIN/../${private_libraries}")
install(TARGETS ddpbench DESTINATION "${SKBUILD_SCRIPTS_DIR}")
install(CODE [[
  # conda's compiler adds its own folder, which is gone after the build.
  file(RPATH_SET FILE "${program}" NEW_RPATH "${rpath}")
  # ldd also finds what a cluster's modules put on LD_LIBRARY_PATH.
  execute_process(COMMAND ldd "${built}" OUTPUT_VARIABLE loaded COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "lib[^\t /]+ => [^\n]+" loaded "${loaded}")
  list(FILTER loaded EXCLUDE REGEX "^lib(c|m|dl|rt|pthread|resolv|util)\\.so")
  file(MAKE_DIRECTORY "${libraries}")
  foreach(line IN LISTS loaded)
    if(NOT line MATCHES "^([^ ]+) => (.+) \\(0x")
      message(FATAL_ERROR "Cannot put a library into the wheel: ${line}")
    endif()
    execute_process(COMMAND "${strip}" --strip-debug -o "${libraries}/${CMAKE_MATCH_1}" "${CMAKE_MATCH_2}"
                    COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
]])

set(sources "${SKBUILD_DATA_DIR}/share/ddpbench")
install(FILES CMakeLists.txt README.md environment.yml DESTINATION "${sources}")
install(DIRECTORY cmake configs docs harness launch python workloads DESTINATION "${sources}"
        USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE PATTERN quickstart.sh EXCLUDE)
install(FILES launch/completion.bash RENAME ddpbench
        DESTINATION "${SKBUILD_DATA_DIR}/share/bash-completion/completions")

# Names the engine's folder in the cache, so that an engine from other sources is never used.
include("${CMAKE_CURRENT_LIST_DIR}/SourceDigest.cmake")
compute_source_digest(digest "${PROJECT_SOURCE_DIR}")
file(WRITE "${PROJECT_BINARY_DIR}/engine-name.txt" "${PROJECT_VERSION}-${digest}\n")
install(FILES "${PROJECT_BINARY_DIR}/engine-name.txt" DESTINATION "${sources}")
