# Weak scaling: every rank keeps its batch, so the ideal step time is constant.
#   launch/mpirun.sh sweep configs/scaling.yaml
# For strong scaling add --global-batch 256, which the ranks then divide among them.
workload: resnet50
batch_size: 128
precision: amp
channels_last: true
data: synthetic
repeats: 3
sweep:
  world_size: [1, 2, 4, 8]
