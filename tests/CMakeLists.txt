find_package(GTest REQUIRED)

# tests/unit/NAME/ tests the library ddpbench_NAME and builds as the program NAME_tests.
file(GLOB unit_folders CONFIGURE_DEPENDS LIST_DIRECTORIES true "${CMAKE_CURRENT_SOURCE_DIR}/unit/*")
foreach(folder IN LISTS unit_folders)
  get_filename_component(name "${folder}" NAME)
  if(TARGET ddpbench_${name})
    ddpbench_sources(sources "${folder}")
    add_executable(${name}_tests)
    ddpbench_merge_sources(${name}_tests 3 ${sources})
    target_link_libraries(${name}_tests PRIVATE ddpbench_${name} GTest::gmock GTest::gtest_main)
    target_compile_options(${name}_tests PRIVATE -O0)
    target_compile_definitions(${name}_tests PRIVATE DDPBENCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    add_test(NAME ${name} COMMAND ${name}_tests)
  endif()
endforeach()

target_link_libraries(support_tests PRIVATE ZLIB::ZLIB)

add_subdirectory(tools)
add_subdirectory(reference)
if(TARGET ddpbench_engine)
  add_subdirectory(fused)
endif()
