ddpbench_library(importers PUBLIC ddpbench_results PRIVATE fmt::fmt)
