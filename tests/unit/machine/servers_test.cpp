// Mocked servers of eight GPUs and two sockets, from inventory to binding and telemetry.

#include <gtest/gtest.h>

#include <cstdlib>
#include <map>

#include "machine/cpus.hpp"
#include "machine/inventory.hpp"
#include "machine/nvml.hpp"
#include "machine/system_files.hpp"
#include "machine/warnings.hpp"
#include "support/text.hpp"
#include "tests/tools/fake_nvml.hpp"
#include "tests/unit/scratch.hpp"

namespace ddpbench {
namespace {

class Server : public testing::TestWithParam<std::string> {
 protected:
  /// As on many servers, the first four GPUs are on the second socket.
  void SetUp() override {
    setenv("FAKE_NVML_SERVER", GetParam().c_str(), 1);
    setenv("HWLOC_SYNTHETIC", "package:2 numa:1 core:32 pu:2", 1);
    int index = 0;
    for (const GpuInfo& gpu : Nvml().gpus()) {
      const std::string folder = "sys/bus/pci/devices/" + lower(gpu.pci_bus_id.value());
      const bool second_socket = index++ < 4;
      root.write(folder + "/numa_node", second_socket ? "1\n" : "0\n");
      root.write(folder + "/local_cpulist", second_socket ? "64-127\n" : "0-63\n");
    }
    host = inspect_host(std::nullopt, files, Nvml());
    host.nccl_settings.clear();
    ASSERT_EQ(host.gpus.size(), 8U);
  }
  void TearDown() override {
    unsetenv("FAKE_NVML_SERVER");
    unsetenv("HWLOC_SYNTHETIC");
  }

  GpusInUse using_gpus(std::initializer_list<int> indices) const {
    GpusInUse in_use;
    for (const int index : indices) in_use.emplace(host.name, host.gpus[index].pci_bus_id.value());
    return in_use;
  }

  Scratch root;
  SystemFiles files{root.path()};
  HostInfo host;
};

TEST_P(Server, OneOrTwoHealthyHostsGetNoWarning) {
  EXPECT_NE(host.gpus[7].name.find(GetParam()), std::string::npos);
  EXPECT_TRUE(machine_warnings({{host}}).empty());
  EXPECT_TRUE(machine_warnings({{host, host}}).empty());
}

TEST_P(Server, AFaultIsNamedOnItsOwnHostAndOnlyWhileThatGpuIsInUse) {
  Machine machine{{host, host}};
  machine.hosts[1].name = "second";
  machine.hosts[1].gpus[5].nvlinks = 0;
  GpusInUse in_use = using_gpus({4, 5});
  for (const int index : {6, 7}) in_use.emplace("second", *host.gpus[index].pci_bus_id);
  EXPECT_TRUE(machine_warnings(machine, in_use).empty());
  in_use.emplace("second", *host.gpus[5].pci_bus_id);
  const auto warnings = machine_warnings(machine, in_use);
  ASSERT_EQ(warnings.size(), 1U);
  EXPECT_TRUE(warnings[0].starts_with("second: "));
  EXPECT_NE(warnings[0].find("GPU 5 (0 of "), std::string::npos);
}

TEST_P(Server, AGpuThatFellOffTheBusIsNotLeftOutInSilence) {
  set_fake_nvml(FakeNvml::lost_gpu);
  const HostInfo broken = inspect_host(std::nullopt, files, Nvml());
  set_fake_nvml(FakeNvml::working);
  EXPECT_EQ(broken.gpus.size(), 7U);
  EXPECT_TRUE(machine_warnings({{broken}}).at(0).starts_with("The driver cannot open 1 of"));
}

TEST_P(Server, OnlyTheCubeMeshHasPairsThatCannotReachEachOther) {
  EXPECT_TRUE(machine_warnings({{host}}, using_gpus({0, 4})).empty());
  EXPECT_EQ(machine_warnings({{host}}, using_gpus({0, 5})).size(), GetParam() == "V100" ? 1U : 0U);
}

TEST_P(Server, EachGpuKnowsItsNvlinkPartners) {
  const std::map<std::string, std::vector<int>> of_gpu_2 = {
      {"A40", {3}}, {"A100", {0, 1, 3, 4, 5, 6, 7}}, {"V100", {0, 1, 3, 6}}};
  EXPECT_EQ(host.gpus[2].nvlink_peers, of_gpu_2.at(GetParam()));
}

TEST_P(Server, EachRankGetsEightCoresOfItsOwnNearItsGpu) {
  std::vector<CpuSet> near;
  for (const GpuInfo& gpu : host.gpus) near.push_back(files.cpus_near(gpu.pci_bus_id.value()));
  const std::vector<CpuSet> shares = divide_cores(Topology().cores(), near);
  ASSERT_EQ(shares.size(), 8U);
  for (int rank = 0; rank < 8; ++rank) {
    const int first = (64 + 16 * rank) % 128;
    EXPECT_EQ(to_cpu_list(shares[rank]), std::to_string(first) + "-" + std::to_string(first + 15));
    EXPECT_EQ(host.gpus[rank].numa_node, first / 64);
  }
}

TEST_P(Server, EachRankReadsItsOwnGpu) {
  const Nvml nvml;
  for (int rank = 0; rank < 8; ++rank) {
    const auto gpu = nvml.find(host.gpus[rank].pci_bus_id.value());
    EXPECT_EQ(nvml.read(gpu.value()).temperature_c, 60 + rank);
  }
}

INSTANTIATE_TEST_SUITE_P(EightGpus, Server, testing::Values("A40", "A100", "V100"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace ddpbench
