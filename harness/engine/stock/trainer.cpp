#include "engine/stock/trainer.hpp"

#include <c10/core/AutogradState.h>
#include <c10/util/hash.h>

#include <array>

#include "engine/layers/batch_norm.hpp"
#include "engine/runtime/precision.hpp"
#include "engine/timing/occupy.hpp"
#include "engine/timing/ranges.hpp"

namespace ddpbench {

Trainer::Trainer(const Config& config, std::int64_t classes, const Device& device, Group* group,
                 Timeline& timeline)
    : config_(config),
      device_(device.torch_device()),
      group_(group),
      rank_(group != nullptr ? group->rank() : 0),
      timeline_(timeline),
      model_(make_model(config, classes, device_)) {
  name_layers(*model_, config.inject, rank_, config.accumulate);
  at::Generator dropout = at::globalContext().defaultGenerator(device_);
  dropout.set_current_seed(config.seed + static_cast<std::uint64_t>(rank_));
  if (const auto& make_optimizer = workload_of(config).make_optimizer) {
    optimizer_ = make_optimizer(model_, config);
  } else {
    optimizer_ = std::make_unique<Sgd>(trained(model_->parameters()), config);
  }
  if (group == nullptr) return;
  if (config.sync_bn) convert_to_sync_batch_norm(*model_, {group, &timeline});
  ddp_.emplace(trained(model_->parameters()), model_->buffers(), config, *group, timeline);
}

void Trainer::read_metrics_in_every_step() {
  if (config_.metrics_every) config_.metrics_every = 1;
}

template <class Work>
void Trainer::phase(Activity activity, Work&& work) {
  {
    const NamedRange range(TraceEvent::Kind::phase, phase_name(activity));
    // DDP records the broadcast itself, if there is one.
    if (activity == Activity::broadcast) {
      std::forward<Work>(work)();
    } else {
      timeline_.record(activity, std::forward<Work>(work));
    }
  }
  if (listener_) listener_(activity);
}

/// What an ordinary script does between forward and backward: the loss, top-1 and top-5, each
/// averaged over the ranks, and then each read by the host.
void Trainer::read_metrics(const Batch& batch) {
  const at::Tensor best = std::get<1>(logits_.topk(std::min<std::int64_t>(5, logits_.size(1)), 1));
  const at::Tensor hits = best.eq(batch.labels.unsqueeze(1)).to(at::kFloat);
  const std::array metrics = {loss_.clone(), hits.select(1, 0).mean(), hits.sum(1).mean()};
  for (const at::Tensor& metric : metrics) {
    if (group_ == nullptr) break;
    timeline_.record(Activity::metric_reduce, [&] { group_->all_reduce(metric); });
    metric.div_(group_->size());
  }
  for (const at::Tensor& metric : metrics) metric.item();
}

double Trainer::delay_ms(Injection::Phase phase) const {
  return config_.inject.delay_ms(phase, rank_) / config_.accumulate;
}

at::Tensor Trainer::forward(const Batch& batch) {
  occupy(device_, delay_ms(Injection::Phase::forward));
  const Autocast autocast(autocast_precision(config_), device_.type());
  const at::Tensor logits = model_->forward(as_input(batch.images, config_));
  logits_ = logits.detach();
  const at::Tensor loss = model_->loss(logits, batch.labels);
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
  const bool reads_metrics = config_.metrics_every && ++steps_ % *config_.metrics_every == 0;
  for (int pass = 1; pass <= config_.accumulate; ++pass) {
    const bool reduce = pass == config_.accumulate;
    Batch batch;
    at::Tensor loss;
    phase(Activity::data,
          [&] { batch = take_batch(feed, timeline_, delay_ms(Injection::Phase::data)); });
    if (ddp_) phase(Activity::broadcast, [&] { ddp_->before_forward(reduce); });
    phase(Activity::forward, [&] {
      loss = forward(batch);
      loss_ = pass == 1 ? loss.detach() : loss_ + loss.detach();
      if (ddp_) ddp_->after_forward(reduce);
    });
    if (reduce && reads_metrics) phase(Activity::metrics, [&] { read_metrics(batch); });
    // Clear the gradients after forward, as torchvision's reference script does. The GPU is then
    // busy while the host frees them.
    if (pass == 1) phase(Activity::optimizer, [&] { optimizer_->clear_gradients(); });
    phase(Activity::backward, [&] { backward(std::exchange(loss, {})); });
  }
  phase(Activity::optimizer, [&] { optimizer_->step(); });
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
