#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <vector>

#include "engine/layers/model.hpp"
#include "engine/optimizers/optimizer.hpp"

namespace ddpbench {

/// How the fast CIFAR-10 recipe updates its model: Nesterov momentum with the rate inside the
/// velocity, on the loss summed over the global batch, and a moving average that is evaluated.
class CifarRecipe final : public Optimizer {
 public:
  CifarRecipe(std::shared_ptr<Model> model, const Config& config);

  /// Sets the frozen first convolution from normalised training images, to rank 0's values.
  void calibrate(const at::Tensor& images, const Group* group) override;
  Model* averaged_model() const override { return average_.get(); }

  at::Tensor scaled(const at::Tensor& loss) const override { return loss * global_batch_; }

 private:
  struct TensorGroup {
    std::vector<at::Tensor> values;
    std::vector<at::Tensor> velocities;
  };

  double rate_of(std::int64_t number) const override;
  void update(at::TensorList gradients) override;
  static void update_part(const TensorGroup& part, double lr, double decay);
  void update_average(double share);

  std::shared_ptr<Model> model_;
  std::shared_ptr<Model> average_;
  double global_batch_;
  TensorGroup weights_;
  TensorGroup biases_;
};

}  // namespace ddpbench
