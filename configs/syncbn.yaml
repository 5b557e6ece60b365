# What SyncBatchNorm costs. Its 106 collectives per step weigh most at small batches.
#   launch/mpirun.sh sweep configs/syncbn.yaml
# On one GPU add --force-collectives, which gives a lower bound.
workload: resnet50
precision: amp
channels_last: true
data: synthetic
repeats: 3
sweep:
  batch_size: [32, 64, 128]
  sync_bn: [false, true]
