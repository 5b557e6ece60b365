# A convolutional network, a vision transformer and a language model. Run this unchanged on each
# machine, then give the folders to `ddpbench compare`:
#   launch/mpirun.sh sweep configs/model-families.yaml --label a100 --out a100
# The default batches (128 images, or 8 sequences of 1,024 tokens) are chosen for a 16 GB GPU.
# It uses fp16 because a V100 lacks bf16. Synthetic data keeps the loader out of the comparison.
precision: amp
optimizer: fused
data: synthetic
warmup: 15
steps: 50
repeats: 3
sweep:
  workload: [vit_b_16, gpt2]
extra_cases:
  - {workload: resnet50, channels_last: true}
