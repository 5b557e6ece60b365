#include "machine/warnings.hpp"

#include <gtest/gtest.h>

#include <functional>

#include "machine/cpus.hpp"

namespace ddpbench {
namespace {

/// 32 cores of two threads, four GPUs with idle links, and one rank for each affinity.
HostInfo host_with(const std::vector<std::string>& affinities, Figure quota = {}) {
  HostInfo host{.name = "node", .cpu_cores = 32, .cpu_threads = 64, .shm_free_mib = 1000};
  host.gpus.assign(4, {.name = "A",
                       .power_limit_w = 300,
                       .default_power_limit_w = 300,
                       .pcie_generation = 1,
                       .pcie_width = 16,
                       .max_pcie_generation = 4,
                       .max_pcie_width = 16,
                       .nvlinks = 4,
                       .peer_access = std::vector{1}});
  host.data_storage = {.file_system = "ext4", .rotational = false};
  host.nccl_settings = {{"NCCL_DEBUG", "INFO"}, {"NCCL_P2P_DISABLE", "0"}};
  for (const auto& list : affinities) {
    host.ranks.push_back(
        {.rank = static_cast<int>(host.ranks.size()), .affinity = list, .quota_cores = quota});
  }
  share_cpus(host.ranks);
  return host;
}

void expect_has(const std::optional<std::string>& text, const char* piece) {
  EXPECT_NE(text.value_or("").find(piece), std::string::npos) << text.value_or("no warning");
}

TEST(BindingWarning, NamesTheRankAndTheLaunchersRemedy) {
  const HostInfo host = host_with({"0-15", "16,48"});
  expect_has(binding_warning(host, "mpirun"), "rank 1 on node has 2 CPUs (bound to 16,48)");
  expect_has(binding_warning(host, "mpirun"), "46 of the 64");
  expect_has(binding_warning(host, "mpirun"), "--bind-to none");
  expect_has(binding_warning(host, "srun"), "--cpus-per-task");
  expect_has(binding_warning(host, "torchrun"), "taskset");
}

TEST(BindingWarning, SeesRanksCrowdedOntoAFewCores) {
  expect_has(binding_warning(host_with({"0-7", "0-7", "0-7", "0-7"}), "alone"), "has 2 CPUs");
}

TEST(BindingWarning, IsSilentWhenRanksHaveEnoughOrNothingIsIdle) {
  EXPECT_FALSE(binding_warning(host_with({"0-63", "0-63"}), "mpirun"));
  EXPECT_FALSE(binding_warning(host_with({"0-15"}), "mpirun"));
  EXPECT_FALSE(binding_warning(host_with({"0", "1"}, 2), "mpirun"));
  EXPECT_FALSE(binding_warning(host_with({"0-63", "0-63"}, 2), "mpirun"));
  EXPECT_FALSE(binding_warning(host_with({}), "alone"));
}

TEST(BindingWarning, OneCorePerGpuIsAFaultUnderSlurmEvenWhenTheAllocationIsFull) {
  HostInfo host = host_with({"0", "1"});
  host.cpu_cores = host.cpu_threads = 2;
  EXPECT_FALSE(binding_warning(host, "mpirun"));
  expect_has(binding_warning(host, "srun"), "--cpus-per-task");
  host.gpus.clear();
  EXPECT_FALSE(binding_warning(host, "srun"));
}

TEST(MachineWarnings, AHealthyOrCpuOnlyMachineHasNone) {
  EXPECT_TRUE(machine_warnings({{host_with({"0-63"}), host_with({"0-63"}, 32)}}).empty());
  HostInfo container = host_with({"0-63", "0-63"}, 2);
  container.gpus.clear();
  container.shm_free_mib = 64;
  container.nccl_settings["NCCL_P2P_DISABLE"] = "1";
  EXPECT_TRUE(machine_warnings({{container}}).empty());
}

TEST(MachineWarnings, OneGpuNeedsNoPeersOrSharedMemory) {
  HostInfo host = host_with({"0-63"});
  host.gpus.resize(1);
  host.gpus[0].peer_access->clear();
  host.shm_free_mib = 64;
  EXPECT_TRUE(machine_warnings({{host}}).empty());
}

TEST(MachineWarnings, EachFaultGivesOneWarningWithItsFigures) {
  const std::vector<std::pair<const char*, std::function<void(HostInfo&)>>> faults = {
      {"64 MiB", [](HostInfo& host) { host.shm_free_mib = 64; }},
      {"GPU 2 (200 of 300 W)", [](HostInfo& host) { host.gpus[2].power_limit_w = 200; }},
      {"GPU 1 (x4 of x16)", [](HostInfo& host) { host.gpus[1].pcie_width = 4; }},
      {"GPU 3 (x8 of x16)",
       [](HostInfo& host) { host.gpus[3].pcie_width = host.gpus[3].max_pcie_width = 8; }},
      {"GPU 0 (3 of 4)", [](HostInfo& host) { host.gpus[0].nvlinks = 3; }},
      {"differ: A, B", [](HostInfo& host) { host.gpus[1].name = "B"; }},
      {"host memory", [](HostInfo& host) { host.gpus[3].peer_access->clear(); }},
      {"rotating disk", [](HostInfo& host) { host.data_storage->rotational = true; }},
      {"only 4 of the 64",
       [](HostInfo& host) {
         host = host_with({"0-63", "0-63"}, 4);
       }},
      {"NCCL_P2P_DISABLE=1", [](HostInfo& host) { host.nccl_settings["NCCL_P2P_DISABLE"] = "1"; }},
      {"NCCL_P2P_LEVEL=LOC", [](HostInfo& host) { host.nccl_settings["NCCL_P2P_LEVEL"] = "LOC"; }},
  };
  for (const auto& [expected, plant] : faults) {
    HostInfo host = host_with({"0-63"});
    plant(host);
    const auto warnings = machine_warnings({{host}});
    ASSERT_EQ(warnings.size(), 1U) << expected;
    expect_has(warnings[0], expected);
  }
}

TEST(MachineWarnings, JudgeOnlyTheGpusInUse) {
  HostInfo host = host_with({"0-63"});
  for (int index = 0; index < 4; ++index) {
    host.gpus[index].pci_bus_id = "0000:" + std::to_string(index) + "A:00.0";
    host.gpus[index].peer_access = {{index ^ 1}};
  }
  host.gpus[3].name = "a card for the display";
  host.gpus[3].power_limit_w = 30;
  host.gpus[3].pcie_width = 4;
  const auto warnings_for = [&](std::initializer_list<const char*> bus_ids) {
    GpusInUse in_use = {{"another host", "0000:3A:00.0"}};
    for (const char* bus_id : bus_ids) in_use.emplace("node", bus_id);
    return machine_warnings({{host}}, in_use);
  };
  EXPECT_EQ(machine_warnings({{host}}).size(), 3U);
  EXPECT_TRUE(warnings_for({"0000:0A:00.0", "0000:1A:00.0"}).empty());
  expect_has(warnings_for({"0000:3a:00.0"}).at(0), "GPU 3 (x4 of x16)");
  expect_has(warnings_for({"0000:0A:00.0", "0000:2A:00.0"}).at(0), "host memory");
  EXPECT_EQ(warnings_for({"an unknown GPU"}).size(), 3U);
  host.shm_free_mib = 64;
  host.gpus[0].nvlinks = 0;
  EXPECT_TRUE(warnings_for({"0000:0A:00.0"}).empty());
  EXPECT_TRUE(warnings_for({""}).empty()) << "a rank on the CPU";
}

TEST(MachineWarnings, NameTheHostWhenThereAreSeveral) {
  Machine machine{{host_with({"0-63"}), host_with({"0-63"})}};
  machine.hosts[1].name = "second";
  machine.hosts[1].shm_free_mib = 64;
  EXPECT_TRUE(machine_warnings(machine).at(0).starts_with("second: "));
}

}  // namespace
}  // namespace ddpbench
