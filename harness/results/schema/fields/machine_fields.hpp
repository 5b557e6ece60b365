#pragma once

#include "results/schema/fields/field.hpp"
#include "results/schema/machine.hpp"
#include "results/schema/result.hpp"

// Of the inventory and the telemetry.
namespace ddpbench {

void fields(auto&& visit, GpuInfo& value) {
  DDPBENCH_FIELD(name);
  DDPBENCH_FIELD(pci_bus_id);
  DDPBENCH_FIELD(capability);
  DDPBENCH_FIELD(memory_mib);
  DDPBENCH_FIELD(power_limit_w);
  DDPBENCH_FIELD(default_power_limit_w);
  DDPBENCH_FIELD(max_sm_clock_mhz);
  DDPBENCH_FIELD(max_memory_clock_mhz);
  DDPBENCH_FIELD(pcie_generation);
  DDPBENCH_FIELD(pcie_width);
  DDPBENCH_FIELD(max_pcie_generation);
  DDPBENCH_FIELD(max_pcie_width);
  DDPBENCH_FIELD(nvlinks);
  DDPBENCH_FIELD(peer_access);
  DDPBENCH_FIELD(numa_node);
  DDPBENCH_FIELD(uncorrected_ecc_errors);
  DDPBENCH_FIELD(nvlink_peers);
}

void fields(auto&& visit, StorageInfo& value) {
  DDPBENCH_FIELD(file_system);
  DDPBENCH_FIELD(rotational);
}

void fields(auto&& visit, RankCpus& value) {
  DDPBENCH_FIELD(rank);
  DDPBENCH_FIELD(affinity);
  DDPBENCH_FIELD(affinity_cores);
  DDPBENCH_FIELD(quota_cores);
  DDPBENCH_FIELD(usable_cores);
}

void fields(auto&& visit, TopologyRow& value) {
  DDPBENCH_FIELD(device);
  DDPBENCH_FIELD(links);
  DDPBENCH_FIELD(cpus);
}

void fields(auto&& visit, HostInfo& value) {
  DDPBENCH_FIELD(name);
  DDPBENCH_FIELD(os);
  DDPBENCH_FIELD(cpu_model);
  DDPBENCH_FIELD(cpu_cores);
  DDPBENCH_FIELD(cpu_threads);
  DDPBENCH_FIELD(numa_nodes);
  DDPBENCH_FIELD(ram_mib);
  DDPBENCH_FIELD(shm_free_mib);
  DDPBENCH_FIELD(driver);
  DDPBENCH_FIELD(gpus);
  DDPBENCH_FIELD(data_storage);
  DDPBENCH_FIELD(nccl_settings);
  DDPBENCH_FIELD(ranks);
  DDPBENCH_FIELD(topology);
  DDPBENCH_FIELD(lost_gpus);
}

void fields(auto&& visit, Machine& value) { DDPBENCH_FIELD(hosts); }

void fields(auto&& visit, Inventory& value) {
  DDPBENCH_FIELD(machine);
  DDPBENCH_FIELD(software);
  DDPBENCH_FIELD(warnings);
}

void fields(auto&& visit, Range& value) {
  DDPBENCH_FIELD(mean);
  DDPBENCH_FIELD(min);
  DDPBENCH_FIELD(max);
}

void fields(auto&& visit, Telemetry& value) {
  DDPBENCH_FIELD(samples);
  DDPBENCH_FIELD(seconds);
  DDPBENCH_FIELD(sm_clock_mhz);
  DDPBENCH_FIELD(memory_clock_mhz);
  DDPBENCH_FIELD(power_w);
  DDPBENCH_FIELD(temperature_c);
  DDPBENCH_FIELD(energy_j);
  DDPBENCH_FIELD(throttled);
  DDPBENCH_FIELD(pcie_generation);
  DDPBENCH_FIELD(pcie_width);
  DDPBENCH_FIELD(cpu_cores_used);
}

}  // namespace ddpbench
