ddpbench_library(analysis PUBLIC ddpbench_results PRIVATE fmt::fmt)
