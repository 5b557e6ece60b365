find_package(MPI REQUIRED COMPONENTS C)
ddpbench_sources(sources)
ddpbench_library(dist SOURCES ${sources} PUBLIC ddpbench_timing ddpbench_kernels
                 PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
set_source_files_properties(mpi_world.cpp PROPERTIES COMPILE_DEFINITIONS
                            "OMPI_SKIP_MPICXX;MPICH_SKIP_MPICXX")
ddpbench_uses_torch(ddpbench_dist PRECOMPILED cuda_group.cpp ddp.cpp group.cpp host_group.cpp store.cpp)
