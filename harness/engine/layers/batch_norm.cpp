#include "engine/layers/batch_norm.hpp"

namespace ddpbench {

BatchNorm::BatchNorm(std::int64_t channels)
    : state_{.weight = register_parameter("weight", torch::ones({channels})),
             .bias = register_parameter("bias", torch::zeros({channels})),
             .running_mean = register_buffer("running_mean", torch::zeros({channels})),
             .running_var = register_buffer("running_var", torch::ones({channels}))},
      batches_tracked_(register_buffer("num_batches_tracked", torch::zeros({}, at::kLong))) {}

at::Tensor BatchNorm::forward(const at::Tensor& input) {
  if (is_training()) {
    batches_tracked_.add_(1);
    if (sync_) return sync_batch_norm(input, state_, *sync_);
  }
  return at::batch_norm(input, state_.weight, state_.bias, state_.running_mean, state_.running_var,
                        is_training(), kBatchNormMomentum, kBatchNormEpsilon,
                        /*cudnn_enabled=*/true);
}

void convert_to_sync_batch_norm(torch::nn::Module& model, SyncContext context) {
  for (const auto& module : model.modules(/*include_self=*/false)) {
    if (auto* norm = module->as<BatchNorm>()) norm->synchronize(context);
  }
}

}  // namespace ddpbench
