#include "workloads/list.hpp"

#include <stdexcept>

#include "workloads/workload.hpp"

// One line per workload, in the order in which --help lists them. The first is the default. NAME
// stands for the function `Workload NAME_workload()`, which the workload's own file defines.
#define DDPBENCH_WORKLOADS(ADD) \
  ADD(resnet50)                 \
  ADD(resnet18)                 \
  ADD(resnet34)                 \
  ADD(resnet101)                \
  ADD(resnet152)                \
  ADD(vit_b_16)                 \
  ADD(gpt2)                     \
  ADD(gpt2_medium)              \
  ADD(conv3d)                   \
  ADD(cifar10)                  \
  ADD(timed)                    \
  ADD(torchscript)

namespace ddpbench {

#define DDPBENCH_DECLARE(NAME) Workload NAME##_workload();
DDPBENCH_WORKLOADS(DDPBENCH_DECLARE)

namespace {

const std::vector<Workload>& all_workloads() {
#define DDPBENCH_MAKE(NAME) NAME##_workload(),
  static const std::vector<Workload> all = {DDPBENCH_WORKLOADS(DDPBENCH_MAKE)};
  return all;
}

/// The option table lies in the half without LibTorch, so it cannot ask for the list itself.
[[maybe_unused]] const bool kWorkloadsRegistered = [] {
  register_all_workloads();
  return true;
}();

}  // namespace

void register_all_workloads() {
  std::vector<const WorkloadSpec*> specs;
  for (const Workload& workload : all_workloads()) specs.push_back(&workload.spec);
  register_workloads(std::move(specs));
}

const Workload& workload_of(const Config& config) {
  const WorkloadSpec& spec = config.spec();
  for (const Workload& workload : all_workloads()) {
    if (&workload.spec == &spec) return workload;
  }
  throw std::logic_error("the workload " + spec.name + " is not in the list");
}

}  // namespace ddpbench
