# Every config key of release 0.1.0, at its default.
workload: resnet50
batch_size: auto
global_batch:
image_size: 224
precision: auto
channels_last: false
sync_bn: false
cudnn_benchmark: true
engine: stock
optimizer: foreach
lr: 0.01
momentum: 0.9
weight_decay: 0.0001
weights:
seed: 0
data: generated
decoder: reference
workers: auto
steps: auto
warmup: auto
epochs:
lr_schedule: cosine
lr_warmup_epochs: 0
average_bn: false
target_accuracy:
class_map:
metrics_every:
profile: false
timers: false
world_size: all
bucket_mib: auto
accumulate: 1
grad_compression: none
memory_limit_mib:
force_collectives: false
inject:
timed_layers: 8
timed_forward_ms: 20
timed_backward_ms: 40
timed_gradient_mib: 1
repeats: 1
device: auto
share_gpu: false
bind_cores: false
label:
timeout: 300
