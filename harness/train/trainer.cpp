#include "train/trainer.hpp"

#include <c10/core/AutogradState.h>
#include <c10/util/hash.h>

#include "kernels/occupy.hpp"
#include "layers/batch_norm.hpp"
#include "support/system.hpp"
#include "train/precision.hpp"

namespace ddpbench {

Trainer::Trainer(const Config& config, std::int64_t classes, const Device& device, Group* group,
                 Timeline& timeline)
    : config_(config),
      device_(device.torch_device()),
      rank_(group != nullptr ? group->rank() : 0),
      timeline_(timeline),
      model_(make_model(config, classes, device_)) {
  optimizer_.emplace(model_->parameters(), config.sgd, config.precision == Precision::fp16);
  if (group == nullptr) return;
  if (config.sync_bn) convert_to_sync_batch_norm(*model_, {group, &timeline});
  ddp_.emplace(model_->parameters(), model_->buffers(), config, *group, timeline);
}

double Trainer::delay_ms(Injection::Phase phase) const {
  return config_.inject.delay_ms(phase, rank_) / config_.accumulate;
}

Batch Trainer::take_batch(Feed& feed) {
  Batch batch = feed.next();
  sleep_ms(delay_ms(Injection::Phase::data));
  if (feed.copies()) timeline_.record(Activity::copy, [&] { feed.await_copy(); });
  return batch;
}

at::Tensor Trainer::forward(const Batch& batch) {
  occupy(device_, delay_ms(Injection::Phase::forward));
  const Autocast autocast(config_.precision, device_.type());
  const at::Tensor logits = model_->forward(as_input(batch.images, config_));
  logits_ = logits.detach();
  const at::Tensor loss = at::cross_entropy_loss(logits, batch.labels);
  return config_.accumulate > 1 ? loss / config_.accumulate : loss;
}

void Trainer::backward(const at::Tensor& loss) {
  occupy(device_, delay_ms(Injection::Phase::backward));
  // cuDNN's autotuning results live per thread. With backward on this thread rather than on
  // autograd's own, a case that runs on a new thread inherits none from the case before.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  optimizer_->scaled(loss).backward();
}

void Trainer::step(Feed& feed) {
  for (int pass = 1; pass <= config_.accumulate; ++pass) {
    const bool reduce = pass == config_.accumulate;
    Batch batch;
    at::Tensor loss;
    timeline_.record(Activity::data, [&] { batch = take_batch(feed); });
    if (ddp_) ddp_->before_forward(reduce);
    timeline_.record(Activity::forward, [&] {
      loss = forward(batch);
      loss_ = pass == 1 ? loss.detach() : loss_ + loss.detach();
      if (ddp_) ddp_->after_forward(reduce);
    });
    // Here, as in torchvision's reference script, the GPU is busy while the host frees them.
    if (pass == 1) timeline_.record(Activity::optimizer, [&] { optimizer_->clear_gradients(); });
    timeline_.record(Activity::backward, [&] { backward(std::exchange(loss, {})); });
  }
  timeline_.record(Activity::optimizer, [&] { optimizer_->step(); });
}

std::string parameter_fingerprint(const torch::nn::Module& model) {
  std::size_t hash = 0;
  for (const at::Tensor& parameter : model.parameters()) {
    const at::Tensor values = parameter.detach().cpu();
    const std::string_view bytes(static_cast<const char*>(values.const_data_ptr()),
                                 values.nbytes());
    hash = c10::hash_combine(hash, std::hash<std::string_view>{}(bytes));
  }
  return std::to_string(hash);
}

}  // namespace ddpbench
