# "Backward is 3 times slower with AMP": see docs/case-studies.md.
#   ddpbench run configs/puzzle-amp-backward.yaml
#   ddpbench run configs/puzzle-amp-backward.yaml --precision fp32_strict
workload: resnet50
batch_size: 196
precision: amp
data: synthetic
cudnn_benchmark: false
metrics_every: 1
timers: true
warmup: 10
steps: 20
