# "The profiler and my timers disagree": see docs/case-studies.md.
#   ddpbench run configs/puzzle-conv3d.yaml --out results/amp
#   ddpbench run configs/puzzle-conv3d.yaml --out results/fp32 --precision fp32_strict
#   ddpbench compare results/fp32 results/amp
workload: conv3d
precision: amp
data: synthetic
cudnn_benchmark: false
timers: true
profile: true
warmup: 10
steps: 30
