find_package(GTest REQUIRED)

# tests/unit/NAME/ tests the library ddpbench_NAME and builds as the program NAME_tests.
file(GLOB unit_folders CONFIGURE_DEPENDS LIST_DIRECTORIES true "${CMAKE_CURRENT_SOURCE_DIR}/unit/*")
foreach(folder IN LISTS unit_folders)
  get_filename_component(name "${folder}" NAME)
  if(TARGET ddpbench_${name})
    file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
    add_executable(${name}_tests ${sources})
    target_link_libraries(${name}_tests PRIVATE ddpbench_${name} GTest::gmock GTest::gtest_main)
    target_compile_options(${name}_tests PRIVATE -O0)
    target_compile_definitions(${name}_tests PRIVATE DDPBENCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    add_test(NAME ${name} COMMAND ${name}_tests)
  endif()
endforeach()

# tests/tools/NAME/ holds programs that let the Python tests reach the library ddpbench_NAME.
file(GLOB tool_folders CONFIGURE_DEPENDS LIST_DIRECTORIES true "${CMAKE_CURRENT_SOURCE_DIR}/tools/*")
foreach(folder IN LISTS tool_folders)
  get_filename_component(name "${folder}" NAME)
  if(TARGET ddpbench_${name})
    add_subdirectory("${folder}")
  endif()
endforeach()

if(TARGET ddpbench_fused)
  add_subdirectory(fused)
endif()
