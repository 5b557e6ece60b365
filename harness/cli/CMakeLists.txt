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
