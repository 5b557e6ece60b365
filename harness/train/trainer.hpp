#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <optional>
#include <string>

#include "config/config.hpp"
#include "dist/ddp.hpp"
#include "timing/timeline.hpp"
#include "train/feed.hpp"
#include "train/optimizer.hpp"
#include "workloads/workload.hpp"

namespace ddpbench {

/// The stock engine: one optimizer update after another, as an eager PyTorch script does them.
class Trainer {
 public:
  /// Without a group the model trains alone, whatever the config's world size.
  Trainer(const Config& config, std::int64_t classes, const Device& device, Group* group,
          Timeline& timeline);

  /// Queues one update. On a GPU the host waits only where PyTorch's would.
  void step(Feed& feed);

  Workload& model() const { return *model_; }
  const Optimizer& optimizer() const { return *optimizer_; }
  /// Of the latest step, on the device: the mean loss, and the logits of its last forward pass.
  const at::Tensor& loss() const { return loss_; }
  const at::Tensor& logits() const { return logits_; }

 private:
  Batch take_batch(Feed& feed);
  at::Tensor forward(const Batch& batch);
  void backward(const at::Tensor& loss);
  double delay_ms(Injection::Phase phase) const;

  Config config_;
  c10::Device device_;
  int rank_;
  Timeline& timeline_;
  std::shared_ptr<Workload> model_;
  std::optional<Optimizer> optimizer_;
  std::optional<Ddp> ddp_;
  at::Tensor loss_;
  at::Tensor logits_;
};

/// Equal for two models exactly when their parameters have the same bits, barring a hash collision.
std::string parameter_fingerprint(const torch::nn::Module& model);

}  // namespace ddpbench
