file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(DDPBENCH_READER_ONLY)
  list(FILTER sources EXCLUDE REGEX
       "/(measuring_commands|launch_arguments|diagnose_command|probe_commands).cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "/reader_only.cpp$")
endif()
add_executable(ddpbench ${sources})
target_link_libraries(ddpbench PRIVATE ddpbench_importers ddpbench_report CLI11::CLI11 fmt::fmt
                                       $<TARGET_NAME_IF_EXISTS:ddpbench_studies>)
# Argument parsing gains nothing from optimisation, and CLI11 compiles much faster without it.
target_compile_options(ddpbench PRIVATE -O0)

set(built_with "cli11 ${CLI11_VERSION}" "fmt ${fmt_VERSION}" "nlohmann_json ${nlohmann_json_VERSION}"
               "spdlog ${spdlog_VERSION}" "yaml-cpp ${yaml-cpp_VERSION}")
if(NOT DDPBENCH_READER_ONLY)
  find_package(PkgConfig REQUIRED)
  foreach(library hwloc libjpeg libpng)
    pkg_check_modules(found_${library} QUIET ${library})
    list(APPEND built_with "${library} ${found_${library}_VERSION}")
  endforeach()
endif()
list(SORT built_with)
list(APPEND built_with "compiler ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
list(JOIN built_with "," built_with)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS
                            "DDPBENCH_BUILT_WITH=\"${built_with}\"")
