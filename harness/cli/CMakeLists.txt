ddpbench_sources(sources .)
if(DDPBENCH_READER_ONLY)
  list(FILTER sources EXCLUDE REGEX "/cli/measuring/")
else()
  list(FILTER sources EXCLUDE REGEX "/reader_only.cpp$")
endif()
add_executable(ddpbench)
ddpbench_merge_sources(ddpbench 2 ${sources})
target_link_libraries(ddpbench PRIVATE ddpbench_watch ddpbench_report CLI11::CLI11 fmt::fmt
                                       $<TARGET_NAME_IF_EXISTS:ddpbench_engine>)
# CLI11 compiles much faster at -O1. At -O0, the linker would give the whole program this target's
# slow copies of the standard library's templates. At -O1, g++ takes a null optional for a fault.
target_compile_options(ddpbench PRIVATE $<$<CONFIG:Release>:-O1>
                                        $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

set(built_with "cli11 ${CLI11_VERSION}" "fmt ${fmt_VERSION}" "nlohmann_json ${nlohmann_json_VERSION}"
               "spdlog ${spdlog_VERSION}" "yaml-cpp ${yaml-cpp_VERSION}" "hwloc ${HWLOC_VERSION}"
               "boost ${Boost_VERSION}" "zlib ${ZLIB_VERSION_STRING}")
if(DDPBENCH_RAPIDJSON_DIR)
  file(STRINGS "${DDPBENCH_RAPIDJSON_DIR}/rapidjson/rapidjson.h" parts
       REGEX "^#define RAPIDJSON_(MAJOR|MINOR|PATCH)_VERSION")
  list(TRANSFORM parts REPLACE ".* " "")
  list(JOIN parts "." version)
  list(APPEND built_with "rapidjson ${version}")
endif()
if(NOT DDPBENCH_READER_ONLY)
  foreach(library libjpeg libpng)
    pkg_check_modules(found_${library} QUIET ${library})
    list(APPEND built_with "${library} ${found_${library}_VERSION}")
  endforeach()
  list(APPEND built_with ${DDPBENCH_IMAGE_LIBRARIES})
endif()
list(SORT built_with)
list(APPEND built_with "compiler ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
list(JOIN built_with "," built_with)
target_compile_definitions(ddpbench PRIVATE DDPBENCH_BUILT_WITH="${built_with}")
