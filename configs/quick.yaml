# A first look, in about a minute: how fast are the GPUs, and does the loader keep up?
#   launch/mpirun.sh sweep configs/quick.yaml
workload: resnet50
batch_size: 64
precision: amp
channels_last: true
steps: 50
sweep:
  data: [synthetic, generated]
