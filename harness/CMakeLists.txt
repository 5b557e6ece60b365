# The half that reads results: one library per folder, with no need for LibTorch, CUDA or MPI.

# spdlog stays private: LibTorch ships another version of the fmt headers that it includes.
ddpbench_library(support PUBLIC Threads::Threads PRIVATE spdlog::spdlog fmt::fmt Boost::headers ZLIB::ZLIB)
target_compile_definitions(ddpbench_support PRIVATE DDPBENCH_VERSION="${PROJECT_VERSION}")
# glibc has iconv built in, but the header of a GNU libiconv, such as conda's, hides it.
find_library(DDPBENCH_ICONV iconv)
if(DDPBENCH_ICONV)
  target_link_libraries(ddpbench_support PRIVATE "${DDPBENCH_ICONV}")
endif()

if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()
ddpbench_library(config PUBLIC ddpbench_support PRIVATE yaml-cpp::yaml-cpp fmt::fmt)
ddpbench_library(results PUBLIC ddpbench_support PRIVATE nlohmann_json::nlohmann_json fmt::fmt)
ddpbench_library(machine PUBLIC ddpbench_results PRIVATE PkgConfig::HWLOC fmt::fmt ${CMAKE_DL_LIBS})
ddpbench_library(ledger PUBLIC ddpbench_results PRIVATE Boost::headers nlohmann_json::nlohmann_json fmt::fmt)
ddpbench_library(analysis PUBLIC ddpbench_config ddpbench_ledger ddpbench_machine PRIVATE fmt::fmt)
ddpbench_library(importers PUBLIC ddpbench_analysis PRIVATE nlohmann_json::nlohmann_json fmt::fmt)
# Optional: a build without it refuses profiler traces, and says why.
find_path(DDPBENCH_RAPIDJSON_DIR rapidjson/reader.h)
if(DDPBENCH_RAPIDJSON_DIR)
  target_include_directories(ddpbench_importers SYSTEM PRIVATE "${DDPBENCH_RAPIDJSON_DIR}")
  target_compile_definitions(ddpbench_importers PUBLIC DDPBENCH_RAPIDJSON)
else()
  message(STATUS "RapidJSON was not found: this build will not read profiler traces")
endif()
ddpbench_library(report PUBLIC ddpbench_analysis PRIVATE nlohmann_json::nlohmann_json fmt::fmt)
ddpbench_library(watch PUBLIC ddpbench_importers ddpbench_report PRIVATE nlohmann_json::nlohmann_json fmt::fmt)
include("${PROJECT_SOURCE_DIR}/cmake/EmbedPython.cmake")
ddpbench_embed_python(ddpbench_watch)

# These work on summaries, not on steps or bytes. Full optimisation would double their compile time.
foreach(name config machine report watch)
  target_compile_options(ddpbench_${name} PRIVATE "$<$<CONFIG:Release>:-Og>")
endforeach()
foreach(name results analysis)
  target_compile_options(ddpbench_${name} PRIVATE "$<$<CONFIG:Release>:-O1>")
endforeach()

if(NOT DDPBENCH_READER_ONLY)
  add_subdirectory(engine)
endif()
add_subdirectory(cli)
