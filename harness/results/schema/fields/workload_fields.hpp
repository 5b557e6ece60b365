#pragma once

#include "results/schema/fields/field.hpp"
#include "results/schema/workload.hpp"

namespace ddpbench {

void fields(auto&& visit, WorkloadTraits& value) {
  DDPBENCH_FIELD(sleeps);
  DDPBENCH_FIELD(own_data);
  DDPBENCH_FIELD(own_optimizer);
  DDPBENCH_FIELD(suits_channels_last);
}

void fields(auto&& visit, TensorShape& value) {
  DDPBENCH_FIELD(values);
  DDPBENCH_FIELD(value_bytes);
  DDPBENCH_FIELD(work);
  DDPBENCH_FIELD(norm);
}

void fields(auto&& visit, ModelShape& value) {
  DDPBENCH_FIELD(tensors);
  DDPBENCH_FIELD(buffer_bytes);
  DDPBENCH_FIELD(work_known);
}

void fields(auto&& visit, WorkloadRecord& value) {
  DDPBENCH_FIELD(traits);
  DDPBENCH_FIELD(shape);
  DDPBENCH_FIELD(transformer);
  DDPBENCH_FIELD(fused_layers);
}

}  // namespace ddpbench
