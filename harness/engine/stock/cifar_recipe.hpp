#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <vector>

#include "engine/stock/optimizer.hpp"
#include "workloads/workload.hpp"

namespace ddpbench {

class Group;

/// How the fast CIFAR-10 recipe updates its model: Nesterov momentum with the rate inside the
/// velocity, on the loss summed over the global batch, and a moving average that is evaluated.
class CifarRecipe final : public Optimizer {
 public:
  CifarRecipe(std::shared_ptr<Workload> model, const Config& config, c10::Device device);

  /// Sets the frozen first convolution from normalised training images, to rank 0's values.
  void whiten(const at::Tensor& images, const Group* group);
  Workload& averaged_model() const { return *average_; }

  at::Tensor scaled(const at::Tensor& loss) const override { return loss * global_batch_; }
  void step() override;

 private:
  struct Part {
    std::vector<at::Tensor> values;
    std::vector<at::Tensor> velocities;
  };

  double rate_of(std::int64_t update) const override;
  static void update(const Part& part, double rate, double decay);
  void update_average(double share);

  std::shared_ptr<Workload> model_;
  std::shared_ptr<Workload> average_;
  double global_batch_;
  Part weights_;
  Part biases_;
};

}  // namespace ddpbench
