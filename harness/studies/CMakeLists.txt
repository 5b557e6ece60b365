ddpbench_library(studies PUBLIC ddpbench_train ddpbench_machine ddpbench_report)
include("${PROJECT_SOURCE_DIR}/cmake/SourceDigest.cmake")
ddpbench_source_digest(ddpbench_studies)
ddpbench_uses_torch(ddpbench_studies PRECOMPILED admission.cpp inputs.cpp measure.cpp session.cpp
                                                 device_timing.cpp epoch_run.cpp extra_steps.cpp)
