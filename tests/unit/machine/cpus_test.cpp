#include "machine/cpus.hpp"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <future>
#include <random>

namespace ddpbench {
namespace {

std::vector<double> usable(const std::vector<std::string>& affinities, Figure quota = {}) {
  std::vector<RankCpus> ranks;
  ranks.reserve(affinities.size());
  for (const auto& list : affinities) ranks.push_back({.affinity = list, .quota_cores = quota});
  share_cpus(ranks);
  std::vector<double> cores;
  cores.reserve(ranks.size());
  for (const RankCpus& rank : ranks) cores.push_back(rank.usable_cores);
  return cores;
}

/// Core n has the hardware threads n and n + count, as Linux numbers them.
std::vector<CpuSet> cores_with_two_threads(int count) {
  std::vector<CpuSet> cores(count);
  for (int core = 0; core < count; ++core) cores[core] = {core, core + count};
  return cores;
}

std::vector<std::string> divide(int cores, const std::vector<std::string>& near_lists) {
  std::vector<CpuSet> near;
  near.reserve(near_lists.size());
  for (const auto& list : near_lists) near.push_back(parse_cpu_list(list));
  std::vector<std::string> lists;
  for (const CpuSet& share : divide_cores(cores_with_two_threads(cores), near)) {
    lists.push_back(to_cpu_list(share));
  }
  return lists;
}

int cpus_of_this_thread() {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  return CPU_COUNT(&set);
}

TEST(ShareCpus, DividesCpusAmongTheRanksThatHaveThemInCommon) {
  EXPECT_EQ(usable({"0-47", "0-47", "0-47"}), (std::vector<double>{16, 16, 16}));
  EXPECT_EQ(usable({"0-3", "0-3", "4-7,12"}), (std::vector<double>{2, 2, 5}));
  EXPECT_EQ(usable({"0-3", "3"}), (std::vector<double>{3.5, 0.5}));
}

TEST(ShareCpus, DividesAQuotaOnlyWhenItIsTheLimit) {
  EXPECT_EQ(usable({"0-63", "0-63"}, 5), (std::vector<double>{2.5, 2.5}));
  EXPECT_EQ(usable({"0", "1"}, 5), (std::vector<double>{1, 1}));
}

TEST(DivideCores, GivesEachRankWholeCoresBesideItsGpu) {
  const std::string left = "0-3,8-11";
  const std::string right = "4-7,12-15";
  EXPECT_EQ(divide(8, {right, left, right, left}),
            (std::vector<std::string>{"4-5,12-13", "0-1,8-9", "6-7,14-15", "2-3,10-11"}));
}

TEST(DivideCores, RanksOnOneSocketShareItAndTheOtherEvenly) {
  EXPECT_EQ(divide(8, {"4-7,12-15", "4-7,12-15"}),
            (std::vector<std::string>{"0-1,4-5,8-9,12-13", "2-3,6-7,10-11,14-15"}));
}

TEST(DivideCores, GivesNothingWhenThereAreFewerCoresThanRanks) {
  EXPECT_TRUE(divide(2, {"", "", ""}).empty());
}

TEST(DivideCores, SharesAreAlwaysDisjointCompleteAndEqualToWithinOneCore) {
  std::mt19937 random(1);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  for (int trial = 0; trial < 200; ++trial) {
    const int ranks = 1 + below(8);
    const int cores = ranks + below(24);
    std::vector<CpuSet> near(ranks);
    for (CpuSet& region : near) {
      region = parse_cpu_list(std::array{"", "0-7", "8-15", "4-40"}.at(below(4)));
    }
    CpuSet all;
    int total = 0;
    for (const CpuSet& share : divide_cores(cores_with_two_threads(cores), near)) {
      const int count = static_cast<int>(share.size()) / 2;
      EXPECT_TRUE(count == cores / ranks || count == cores / ranks + 1);
      for (const int cpu : share) EXPECT_TRUE(share.contains((cpu + cores) % (2 * cores)));
      all.insert(share.begin(), share.end());
      total += count;
    }
    EXPECT_EQ(total, cores);
    EXPECT_EQ(static_cast<int>(all.size()), 2 * cores);
  }
}

TEST(InspectCpus, AgreesWithTheKernel) {
  const RankCpus cpus = inspect_cpus(3);
  EXPECT_EQ(cpus.rank, 3);
  EXPECT_EQ(cpus.affinity_cores, cpus_of_this_thread());
  EXPECT_EQ(static_cast<int>(parse_cpu_list(cpus.affinity).size()), cpus_of_this_thread());
  EXPECT_GT(cpus.usable_cores, 0);
}

TEST(BindToShare, BindsThreadsThatAlreadyRunAndLeavesAnEarlierBindingAlone) {
  const Topology topology;
  const CpuSet before = topology.affinity(getpid());
  const auto cores = topology.cores();
  if (cores.size() < 2 || before.size() != cores.size() * cores[0].size()) {
    GTEST_SKIP() << "needs two like cores and no binding";
  }
  EXPECT_FALSE(bind_to_share(0, std::vector<std::string>(cores.size() + 1)));
  EXPECT_EQ(topology.affinity(getpid()), before);

  std::promise<void> bound;
  auto other_thread = std::async(std::launch::async, [&] {
    bound.get_future().wait();
    return cpus_of_this_thread();
  });
  EXPECT_TRUE(bind_to_share(1, std::vector<std::string>(cores.size())));
  bound.set_value();
  EXPECT_EQ(other_thread.get(), static_cast<int>(cores[1].size()));
  EXPECT_EQ(inspect_cpus(0).affinity, to_cpu_list(cores[1]));
  EXPECT_FALSE(bind_to_share(0, {""}));
  topology.bind(before);
}

}  // namespace
}  // namespace ddpbench
