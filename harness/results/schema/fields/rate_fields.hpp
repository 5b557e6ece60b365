#pragma once

#include "results/schema/fields/field.hpp"
#include "results/schema/rates.hpp"

namespace ddpbench {

void fields(auto&& visit, DeviceRates& value) {
  DDPBENCH_FIELD(rank);
  DDPBENCH_FIELD(matrix_tflops);
  DDPBENCH_FIELD(memory_gb_per_s);
  DDPBENCH_FIELD(launch_us);
  DDPBENCH_FIELD(copy_gb_per_s);
}

void fields(auto&& visit, HostRates& value) {
  DDPBENCH_FIELD(host);
  DDPBENCH_FIELD(ranks);
  DDPBENCH_FIELD(workers);
  DDPBENCH_FIELD(decode_images_per_s);
  DDPBENCH_FIELD(allreduce_bytes);
  DDPBENCH_FIELD(allreduce_bus_gb_per_s);
}

void fields(auto&& visit, MachineRates& value) {
  DDPBENCH_FIELD(devices);
  DDPBENCH_FIELD(hosts);
  DDPBENCH_FIELD(seconds);
}

}  // namespace ddpbench
