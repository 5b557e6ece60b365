# Run this unchanged on each machine, then give the folders to `ddpbench compare`:
#   launch/mpirun.sh sweep configs/compare-machines.yaml --label a100 --out a100
# Batch 128 fits a 16 GB V100 in fp32. bf16 is left out because a V100 lacks it.
# To read your own images, put their folder in place of `generated`.
workload: resnet50
batch_size: 128
warmup: 15
steps: 3s  # The GPU's energy counter needs more than 2 s.
repeats: 3
sweep:
  precision: [fp32, amp]
  channels_last: [false, true]
  sync_bn: [false, true]
  data: [synthetic, generated]
# The ceiling: what the machine can do with ddpbench's own kernels, which is not what PyTorch gets.
extra_cases:
  - {engine: tuned, precision: amp, channels_last: true, data: synthetic}
