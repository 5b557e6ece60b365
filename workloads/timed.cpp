// A stand-in that sleeps instead of computing, so that many ranks can be timed on few cores. Its
// gradients and BatchNorm layers are real, and depend on a corner of each image.

#include <torch/csrc/autograd/custom_function.h>

#include "engine/layers/batch_norm.hpp"
#include "engine/timing/occupy.hpp"
#include "support/files.hpp"
#include "workloads/workload.hpp"

namespace ddpbench {
namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr std::int64_t kChannels = 3;
constexpr std::int64_t kCornerSide = 2;

struct TimedShape {
  explicit TimedShape(const Settings& stored)
      : layers(static_cast<int>(std::get<std::int64_t>(stored.at("timed_layers")))),
        forward_ms(std::get<double>(stored.at("timed_forward_ms"))),
        backward_ms(std::get<double>(stored.at("timed_backward_ms"))),
        gradient_mib(std::get<double>(stored.at("timed_gradient_mib"))) {}

  int layers;
  double forward_ms;
  double backward_ms;
  double gradient_mib;
};

struct Sleep : torch::autograd::Function<Sleep> {
  static Tensor forward(AutogradContext* saved, const Tensor& x, double forward_ms,
                        double backward_ms) {
    saved->saved_data["ms"] = backward_ms;
    occupy(x.device(), forward_ms);
    return x.clone();
  }

  static variable_list backward(AutogradContext* saved, const variable_list& gradients) {
    occupy(gradients[0].device(), saved->saved_data["ms"].toDouble());
    return {gradients[0], Tensor(), Tensor()};
  }
};

class TimedLayer : public Layer {
 public:
  explicit TimedLayer(const TimedShape& shape)
      : forward_ms_(shape.forward_ms / shape.layers),
        backward_ms_(shape.backward_ms / shape.layers) {
    const auto values = static_cast<std::int64_t>(shape.gradient_mib * kMiB / sizeof(float));
    weight_ = register_parameter("weight",
                                 torch::empty({std::max<std::int64_t>(1, values / shape.layers)}));
    norm_->set_work(1);  // Every layer sleeps equally long, just after its BatchNorm.
  }

  void initialize(at::Generator& random) { weight_.uniform_(-1, 1, random); }

  Tensor forward(const Tensor& x) override {
    return Sleep::apply((*norm_)(at::tanh(x + weight_.mean())), forward_ms_, backward_ms_);
  }

 private:
  double forward_ms_;
  double backward_ms_;
  Tensor weight_;
  std::shared_ptr<BatchNorm> norm_ = register_module("bn", std::make_shared<BatchNorm>(kChannels));
};

class Timed : public Model {
 public:
  Timed(const TimedShape& shape, std::int64_t classes) : classes_(classes) {
    for (int i = 0; i < shape.layers; ++i) {
      layers_.push_back(register_module(std::to_string(i), std::make_shared<TimedLayer>(shape)));
    }
  }

  void initialize(at::Generator& random) override {
    const at::NoGradGuard no_grad;
    for (const auto& layer : layers_) layer->initialize(random);
  }

  Tensor forward(const Tensor& images) override {
    Tensor x = images.narrow(2, 0, kCornerSide).narrow(3, 0, kCornerSide).contiguous();
    for (const auto& layer : layers_) x = (*layer)(x);
    x = x.flatten(1);
    return at::constant_pad_nd(x, {0, classes_ - x.size(1)});
  }

 private:
  std::int64_t classes_;
  std::vector<std::shared_ptr<TimedLayer>> layers_;
};

}  // namespace

Workload timed_workload() {
  const std::vector<Option> keys = {
      {"timed_layers", kinds::integer(1, 1000), "8", "Layers of the timed workload"},
      {"timed_forward_ms", kinds::number(0, 60'000), "20", "How long its forward pass sleeps"},
      {"timed_backward_ms", kinds::number(0, 60'000), "40", "How long its backward pass sleeps"},
      {"timed_gradient_mib", kinds::number(0.001, 16384), "1", "The size of its gradients"}};
  return {.spec = {.name = "timed", .traits = {.sleeps = true}, .own_options = keys},
          .make_model = [](const Config& config, std::int64_t classes) {
            return std::make_shared<Timed>(TimedShape(config.stored), classes);
          }};
}

}  // namespace ddpbench
