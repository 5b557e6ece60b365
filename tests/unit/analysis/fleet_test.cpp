#include "analysis/fleet/fleet.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "../made_up.hpp"
#include "analysis/fleet/host_list.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::vector<std::string> hosts_that_do_not_pass(const std::vector<Result>& results) {
  std::vector<std::string> names;
  for (const HostVerdict& host : judge_fleet(pointers_to(results), {}).hosts) {
    if (host.status != HostStatus::pass) names.push_back(host.name);
  }
  return names;
}

/// 32 hosts with 0.5% noise in a random order. In every other fleet they share one label.
std::vector<Result> noisy_fleet(unsigned seed, double speed_of_node7) {
  std::mt19937 random(seed);
  std::normal_distribution<double> noise(1, 0.005);
  std::vector<Result> results;
  for (int i = 0; i < 32; ++i) {
    const std::string name = fmt::format("node{}", i);
    Result& result = results.emplace_back(made_up(
        seed % 2 == 0 ? name : "cluster", 1000 * noise(random) * (i == 7 ? speed_of_node7 : 1)));
    result.machine.hosts.push_back({.name = name});
  }
  std::ranges::shuffle(results, random);
  return results;
}

TEST(Fleet, FindsAHostThatIs3PercentSlowAndLeavesHealthyFleetsAlone) {
  int found = 0;
  int left_alone = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    if (std::ranges::count(hosts_that_do_not_pass(noisy_fleet(seed, 0.97)), "node7") > 0) ++found;
    if (hosts_that_do_not_pass(noisy_fleet(seed, 1)).empty()) ++left_alone;
  }
  EXPECT_GE(found, 99);
  EXPECT_GE(left_alone, 95);
  RecordProperty("found", found);
  RecordProperty("left_alone", left_alone);
}

TEST(Fleet, NoHostOfAGroupThatIs4PercentSlowPassesHoweverLargeTheGroup) {
  for (const int slow : {4, 12, 16, 20, 28}) {
    int found = 0;
    for (unsigned seed = 0; seed < 20; ++seed) {
      std::vector<Result> results = noisy_fleet(seed, 1);
      std::vector<std::string> names;
      for (int i = 0; i < slow; ++i) {
        results[i].summary.value().samples_per_s.value() *= 0.96;
        names.push_back(results[i].machine.hosts[0].name);
      }
      if (testing::Value(hosts_that_do_not_pass(results), testing::IsSupersetOf(names))) ++found;
    }
    EXPECT_GE(found, 19) << slow;
  }
}

TEST(Fleet, TheHostsThatKeptTheirPowerLimitOrRamAreNotTheBadOnes) {
  for (const bool capped : {true, false}) {
    std::vector<Result> results;
    for (int i = 0; i < 8; ++i) {
      const bool poorer = i < 5;
      HostInfo host{.name = std::to_string(i), .os = "Linux"};
      host.ram_mib = (poorer && !capped ? 256'000 : 512'000) + 300 * i;
      host.gpus.push_back({.name = "A", .power_limit_w = poorer && capped ? 400 : 700});
      results.emplace_back(made_up("cluster", 1000)).machine.hosts.push_back(host);
    }
    EXPECT_THAT(hosts_that_do_not_pass(results), ElementsAre("0", "1", "2", "3", "4"));
    EXPECT_EQ(judge_fleet(pointers_to(results), {}).count(HostStatus::undecided), 5U);
  }
}

/// Each of the hosts 0 to `count` - 1 with the next, as launch/fleet.sbatch pairs them.
PairVerdict judge_ring(int count, const std::vector<int>& bad) {
  std::vector<HostPair> pairs;
  for (int one = 0; one < count; ++one) {
    const int other = (one + 1) % count;
    const bool slow = std::ranges::count(bad, one) + std::ranges::count(bad, other) > 0;
    pairs.push_back({{std::to_string(one), std::to_string(other)}, slow ? 4.0 : 12.0});
  }
  return judge_host_pairs(pairs);
}

TEST(HostPairs, ARingNamesItsBadHostWhereverItIs) {
  for (int count = 3; count < 8; ++count) {
    for (int bad = 0; bad < count; ++bad)
      EXPECT_THAT(judge_ring(count, {bad}).bad_hosts, ElementsAre(std::to_string(bad)));
  }
}

TEST(HostPairs, AHealthyHostBetweenTwoBadOnesIsNotBlamed) {
  for (int one = 0; one < 8; ++one) {
    const int other = (one + 2) % 8;
    EXPECT_THAT(judge_ring(8, {one, other}).bad_hosts,
                UnorderedElementsAre(std::to_string(one), std::to_string(other)));
  }
  EXPECT_THAT(judge_ring(8, {}).bad_hosts, IsEmpty());
}

TEST(HostList, IsReadAsSlurmWritesIt) {
  EXPECT_THAT(expand_host_list("n[08-10,12],gpu7\r\n r[1-2]c[1-2]"),
              ElementsAre("n08", "n09", "n10", "n12", "gpu7", "r1c1", "r1c2", "r2c1", "r2c2"));
  for (const char* list : {"", "n[1", "n1]", "n[]", "n[3-1]", "n[a]", "n[1-999][1-999]"})
    EXPECT_THROW(expand_host_list(list), InputError) << list;
}

}  // namespace
}  // namespace ddpbench
