#include "workloads/workload.hpp"

namespace ddpbench {

at::Tensor Workload::loss(const at::Tensor& logits, const at::Tensor& labels) const {
  return at::cross_entropy_loss(logits, labels);
}

std::shared_ptr<Workload> make_workload(const Config& config, std::int64_t classes) {
  if (config.scripted()) return make_torchscript(config);
  if (config.cifar()) return make_cifar_net();
  if (config.workload == "conv3d") return make_conv3d(config, classes);
  return config.workload == "timed" ? make_timed(config, classes) : make_resnet(config, classes);
}

std::vector<at::Tensor> trained(std::vector<at::Tensor> parameters) {
  std::erase_if(parameters, [](const at::Tensor& parameter) { return !parameter.requires_grad(); });
  return parameters;
}

std::int64_t count_parameters(const Workload& model) {
  std::int64_t count = 0;
  for (const at::Tensor& parameter : model.parameters()) count += parameter.numel();
  return count;
}

}  // namespace ddpbench
