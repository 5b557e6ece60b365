# "PyTorch is twice as slow as JAX on 8 GPUs": see docs/case-studies.md.
#   launch/mpirun.sh sweep configs/puzzle-jax.yaml
# On one GPU add --force-collectives, which gives a lower bound.
# For the table of the whole job's phases add --data FOLDER --epochs 1 --steps auto --repeats 1.
workload: resnet50
batch_size: 128
data: synthetic
cudnn_benchmark: false
warmup: 8
steps: 20
repeats: 3
sweep:
  precision: [fp32, amp]
  sync_bn: [false, true]
