find_package(PkgConfig REQUIRED)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.5)

ddpbench_library(machine PUBLIC ddpbench_results
                 PRIVATE PkgConfig::HWLOC fmt::fmt ${CMAKE_DL_LIBS})
