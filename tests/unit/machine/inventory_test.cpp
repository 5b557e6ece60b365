#include "machine/inventory.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "machine/nvml.hpp"
#include "machine/system_files.hpp"
#include "machine/warnings.hpp"
#include "tests/tools/fake_nvml.hpp"
#include "tests/unit/scratch.hpp"

namespace ddpbench {
namespace {
namespace fs = std::filesystem;

class Inventory : public testing::Test {
 protected:
  void TearDown() override { set_fake_nvml(FakeNvml::working); }

  HostInfo inspect() const { return inspect_host(std::nullopt, files, Nvml()); }

  void link(const fs::path& name, const fs::path& target) const {
    fs::create_directories((root.path() / name).parent_path());
    fs::create_symlink(root.path() / target, root.path() / name);
  }

  /// A disk whose first partition has the device number `number`.
  void add_disk(const std::string& name, const std::string& number, const char* rotational) const {
    const fs::path disk = fs::path("sys/devices") / name;
    root.write(disk / "queue/rotational", rotational);
    root.write(disk / (name + "1/partition"), "1\n");
    link("sys/dev/block/" + number, disk / (name + "1"));
    link("sys/class/block/" + name + "1", disk / (name + "1"));
  }

  Scratch root;
  SystemFiles files{root.path()};
};

TEST_F(Inventory, DescribesEachGpuThatCanBeOpened) {
  root.write("sys/bus/pci/devices/0000:db:00.0/numa_node", "1\n");
  root.write("sys/bus/pci/devices/0000:1a:00.0/numa_node", "-1\n");
  const HostInfo host = inspect();
  EXPECT_EQ(host.driver, "525.147.05");
  ASSERT_EQ(host.gpus.size(), 3U);
  EXPECT_EQ(host.lost_gpus, 0);  // The fourth belongs to another job.
  const GpuInfo& gpu = host.gpus[2];
  EXPECT_EQ(gpu.name, "Mock GPU");
  EXPECT_EQ(gpu.pci_bus_id, "0000:DB:00.0");
  EXPECT_EQ(gpu.capability, "8.6");
  EXPECT_EQ(gpu.memory_mib, 40960);
  EXPECT_EQ(gpu.power_limit_w, 250);
  EXPECT_EQ(gpu.default_power_limit_w, 400);
  EXPECT_EQ(gpu.max_sm_clock_mhz, 1410);
  EXPECT_EQ(gpu.max_memory_clock_mhz, 1215);
  EXPECT_EQ(gpu.pcie_generation, 3);
  EXPECT_EQ(gpu.max_pcie_generation, 4);
  EXPECT_EQ(gpu.pcie_width, 8);
  EXPECT_EQ(gpu.max_pcie_width, 16);
  EXPECT_EQ(gpu.nvlinks, 0);
  EXPECT_EQ(gpu.peer_access, std::vector<int>{});
  EXPECT_EQ(gpu.numa_node, 1);
  EXPECT_EQ(host.gpus[0].nvlinks, 12);
  EXPECT_EQ(host.gpus[0].peer_access, std::vector<int>{1});
  EXPECT_EQ(host.gpus[0].numa_node, std::nullopt);
}

TEST_F(Inventory, WhatNvmlCannotAnswerIsNullAndRaisesNoWarning) {
  set_fake_nvml(FakeNvml::tight_lipped);
  const HostInfo host = inspect();
  ASSERT_EQ(host.gpus.size(), 3U);
  EXPECT_EQ(host.lost_gpus, 0);  // The fourth belongs to another job.
  const GpuInfo& gpu = host.gpus[2];
  EXPECT_FALSE(host.driver || gpu.pci_bus_id || gpu.capability || gpu.memory_mib ||
               gpu.power_limit_w || gpu.default_power_limit_w || gpu.max_sm_clock_mhz ||
               gpu.max_memory_clock_mhz || gpu.pcie_generation || gpu.pcie_width ||
               gpu.max_pcie_generation || gpu.max_pcie_width || gpu.nvlinks || gpu.peer_access);
  EXPECT_TRUE(machine_warnings({{host}}).empty());
}

TEST_F(Inventory, HasNoGpusWithoutTheLibraryOrTheDriver) {
  EXPECT_TRUE(inspect_host(std::nullopt, files, Nvml("libnot-installed.so.1")).gpus.empty());
  set_fake_nvml(FakeNvml::no_driver);
  EXPECT_TRUE(inspect().gpus.empty());
  EXPECT_EQ(inspect().driver, std::nullopt);
}

TEST_F(Inventory, MissingSystemFilesGiveNull) {
  const HostInfo host = inspect_host("/data", files, Nvml());
  EXPECT_FALSE(host.os || host.ram_mib || host.shm_free_mib || files.cpu_quota_cores());
  ASSERT_TRUE(host.data_storage);
  EXPECT_FALSE(host.data_storage->file_system || host.data_storage->rotational);
}

TEST_F(Inventory, ReadsTheSystemAndItsMemory) {
  root.write("etc/os-release", "NAME=\"Ubuntu\"\nPRETTY_NAME=\"Ubuntu 24.04 LTS\"\n");
  root.write("proc/sys/kernel/osrelease", "6.8.0\n");
  root.write("proc/meminfo", "MemTotal:        2097152 kB\nMemFree:  5 kB\n");
  root.write("dev/shm/file", "");
  const HostInfo host = inspect();
  EXPECT_EQ(host.os, "Ubuntu 24.04 LTS, Linux 6.8.0");
  EXPECT_EQ(host.ram_mib, 2048);
  EXPECT_GT(host.shm_free_mib, 0);
  EXPECT_FALSE(host.data_storage);
}

TEST_F(Inventory, CountsCoresThreadsAndNumaNodes) {
  setenv("HWLOC_SYNTHETIC", "package:2 numa:2 core:4 pu:2", 1);
  const HostInfo host = inspect();
  unsetenv("HWLOC_SYNTHETIC");
  EXPECT_EQ(host.cpu_cores, 16);
  EXPECT_EQ(host.cpu_threads, 32);
  EXPECT_EQ(host.numa_nodes, 4);
}

TEST_F(Inventory, KeepsNcclSettingsAndNothingElseOfTheEnvironment) {
  for (const char* name : {"NCCL_TEST", "TORCH_NCCL_TEST", "MY_NCCL_TOKEN"}) setenv(name, "a=b", 1);
  const auto settings = inspect_host(std::nullopt).nccl_settings;
  EXPECT_EQ(settings.at("NCCL_TEST"), "a=b");
  EXPECT_EQ(settings.at("TORCH_NCCL_TEST"), "a=b");
  EXPECT_FALSE(settings.contains("MY_NCCL_TOKEN") || settings.contains("PATH"));
}

TEST_F(Inventory, TheTightestCgroupV2QuotaAboveTheProcessCounts) {
  root.write("proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 none rw\n");
  root.write("proc/self/cgroup", "0::/pods/job:7/task\n");
  root.write("sys/fs/cgroup/pods/job:7/task/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/other/cpu.max", "1000 100000\n");
  EXPECT_EQ(files.cpu_quota_cores(), std::nullopt);
  root.write("sys/fs/cgroup/pods/cpu.max", "800000 100000\n");
  root.write("sys/fs/cgroup/pods/job:7/cpu.max", "125000 50000\n");
  EXPECT_EQ(files.cpu_quota_cores(), 2.5);
}

TEST_F(Inventory, ReadsACgroupV1QuotaInsideAContainer) {
  root.write(
      "proc/self/mountinfo",
      "31 24 0:27 /docker/ab /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
      "32 24 0:28 /docker/ab /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n");
  root.write("proc/self/cgroup", "5:cpuset:/docker/ab\n4:cpu,cpuacct:/docker/ab\n0::/\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(files.cpu_quota_cores(), std::nullopt);
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "400000\n");
  EXPECT_EQ(files.cpu_quota_cores(), 4);
}

TEST_F(Inventory, AvailableMemoryIsTheLowestOfTheKernelsFigureAndTheCgroupLimits) {
  root.write("proc/meminfo", "MemTotal: 16384 kB\n");
  EXPECT_EQ(files.available_memory_mib(), std::nullopt);
  root.write("proc/meminfo", "MemTotal: 16384 kB\nMemAvailable:    8192 kB\n");
  root.write("proc/self/mountinfo",
             "30 24 0:26 / /sys/fs/cgroup rw - cgroup2 none rw\n"
             "31 24 0:27 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n");
  root.write("proc/self/cgroup", "4:memory:/docker/abc\n0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  EXPECT_EQ(files.available_memory_mib(), 8);
  root.write("sys/fs/cgroup/job/memory.max", "4194304\n");
  EXPECT_EQ(files.available_memory_mib(), 4);
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "2097152\n");
  EXPECT_EQ(files.available_memory_mib(), 2);
}

TEST_F(Inventory, FindsTheFileSystemAndTheDiskUnderAFolder) {
  root.write("proc/self/mountinfo",
             "1 0 259:1 / / rw - ext4 /dev/nvme0n1p1 rw\n"
             "2 1 8:1 / /mock/my\\040disk rw shared:2 - xfs /dev/sda1 rw\n"
             "3 1 0:40 / /mock/nfs rw - autofs systemd-1 rw\n"
             "4 3 0:41 / /mock/nfs rw - nfs4 server:/sets rw\n"
             "5 1 0:42 / /mock/pool rw - btrfs /dev/sda1 rw\n");
  add_disk("nvme0n1p", "259:1", "0\n");
  add_disk("sda", "8:1", "1\n");
  const auto expect = [&](const char* folder, const char* type, std::optional<bool> rotational) {
    EXPECT_EQ(files.storage_of(folder).file_system, type) << folder;
    EXPECT_EQ(files.storage_of(folder).rotational, rotational) << folder;
  };
  expect("/mock/my disk/train/", "xfs", true);
  expect("/mock/my diskette", "ext4", false);
  expect("/mock/nfs", "nfs4", std::nullopt);
  expect("/mock/pool/train", "btrfs", true);
}

TEST_F(Inventory, AVirtualDiskIsNotBelievedToRotate) {
  root.write("proc/self/mountinfo",
             "1 0 254:1 / / rw - ext4 /dev/vda1 rw\n"
             "2 1 253:0 / /mock/lvm rw - ext4 /dev/mapper/data rw\n");
  add_disk("vda", "254:1", "1\n");
  add_disk("sdb", "8:17", "1\n");
  root.write("sys/devices/dm-0/queue/rotational", "1\n");
  link("sys/dev/block/253:0", "sys/devices/dm-0");
  link("sys/devices/dm-0/slaves/vda1", "sys/devices/vda/vda1");
  EXPECT_EQ(files.storage_of("/mock").rotational, std::nullopt);
  EXPECT_EQ(files.storage_of("/mock/lvm").rotational, std::nullopt);
  link("sys/devices/dm-0/slaves/sdb1", "sys/devices/sdb/sdb1");
  EXPECT_EQ(files.storage_of("/mock/lvm").rotational, true);
}

TEST_F(Inventory, FindsTheCpusNearAGpuByEitherSpellingOfItsBusId) {
  root.write("sys/bus/pci/devices/0000:3c:00.0/local_cpulist", "0-1,8\n");
  EXPECT_EQ(files.cpus_near("0000:3C:00.0"), (CpuSet{0, 1, 8}));
  EXPECT_EQ(files.cpus_near("00000000:3C:00.0"), (CpuSet{0, 1, 8}));
  EXPECT_TRUE(files.cpus_near("").empty());
}

}  // namespace
}  // namespace ddpbench
