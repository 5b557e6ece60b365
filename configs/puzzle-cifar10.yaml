# "The A100 is slower than the V100": see docs/case-studies.md.
#   ddpbench run configs/puzzle-cifar10.yaml
# That times noise images. For accuracy add --data with the folder that holds data_batch_1.bin.
workload: cifar10
precision: fp16
epochs: 10
