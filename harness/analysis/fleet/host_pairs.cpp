#include "analysis/fleet/host_pairs.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/compare/probe_ratios.hpp"
#include "ledger/statistics.hpp"

namespace ddpbench {
namespace {

constexpr double kHealthyPairShare = 0.8;
constexpr double kSlowPairShare = 0.9;

using LinkTests = std::vector<const Result*>;

bool link_test_failed(const Result* test) {
  return test->status != Status::complete || test->collectives.value().sums_correct == false ||
         test->collectives.value().rows.empty();
}

LinkTests most_common_kind(const LinkTests& tests) {
  std::map<std::pair<std::optional<std::string>, std::optional<int>>, LinkTests> kinds;
  for (const Result* test : tests) {
    const CollectiveSweep& sweep = test->collectives.value();
    if (!link_test_failed(test)) kinds[{sweep.operation, sweep.ranks}].push_back(test);
  }
  if (kinds.empty()) return {};
  return std::ranges::max_element(kinds, {}, [](const auto& kind) { return kind.second.size(); })
      ->second;
}

/// The size that most tests have: the nearest to a gradient bucket, or else the largest.
std::int64_t size_to_judge(const LinkTests& tests) {
  std::map<std::int64_t, std::size_t> counts;
  std::size_t most = 0;
  for (const Result* test : tests) {
    for (const CollectiveRow& row : test->collectives.value().rows)
      most = std::max(most, ++counts[row.bytes]);
  }
  std::vector<CollectiveRow> common;
  for (const auto& [bytes, count] : counts) {
    if (count == most) common.push_back({bytes});
  }
  if (common.empty()) return 0;
  const CollectiveRow* near = row_near_bucket(common);
  return near != nullptr ? near->bytes : common.back().bytes;
}

/// One bad host of four spoils half of the pairs, so the median of all would not do.
Figure usual_bandwidth(const std::vector<HostPair>& pairs) {
  std::vector<double> rates;
  for (const HostPair& pair : pairs) {
    if (pair.bus_gb_per_s) rates.push_back(*pair.bus_gb_per_s);
  }
  if (rates.empty()) return std::nullopt;
  std::sort(rates.begin(), rates.end());
  // In a large fleet, a few pairs on one switch may be faster than all the healthy others.
  const double least = kHealthyPairShare * rates[rates.size() - 1 - rates.size() / 4];
  std::erase_if(rates, [&](double rate) { return rate < least; });
  return percentile(rates, 0.5);
}

/// Blames the host in the most bad pairs first, as it also explains its partners' bad pairs.
void blame_hosts(PairVerdict& verdict) {
  std::map<std::string, std::set<std::string>> bad_partners;
  std::set<std::string> cleared;
  for (const auto& [hosts, rate, bad] : verdict.pairs) {
    if (!bad) cleared.insert(hosts.begin(), hosts.end());
    if (bad) bad_partners[hosts[0]].insert(hosts[1]);
    if (bad) bad_partners[hosts[1]].insert(hosts[0]);
  }
  for (const std::string& host : cleared) bad_partners.erase(host);
  // If no pair is good, the fault may as well be the network's or the test's.
  while (!cleared.empty() && !bad_partners.empty()) {
    // A healthy host between two bad ones is in as many bad pairs as they are. But each of those
    // also failed with a host that is known to be good.
    const auto worst = std::ranges::max_element(bad_partners, {}, [&](const auto& entry) {
      const auto is_cleared = [&](const std::string& partner) { return cleared.contains(partner); };
      return std::pair(entry.second.size(), std::ranges::count_if(entry.second, is_cleared));
    });
    if (worst->second.size() < 2) break;
    const std::string& host = verdict.bad_hosts.emplace_back(worst->first);
    bad_partners.erase(worst);
    for (auto& entry : bad_partners) entry.second.erase(host);
  }
  const auto is_blamed = [&](const std::string& host) {
    return std::ranges::count(verdict.bad_hosts, host) > 0;
  };
  for (std::size_t i = 0; i < verdict.pairs.size(); ++i) {
    if (verdict.pairs[i].bad && std::ranges::none_of(verdict.pairs[i].hosts, is_blamed))
      verdict.unexplained.push_back(i);
  }
}

}  // namespace

PairVerdict judge_host_pairs(std::vector<HostPair> pairs) {
  PairVerdict verdict{.pairs = std::move(pairs)};
  verdict.usual_gb_per_s = usual_bandwidth(verdict.pairs);
  for (HostPair& pair : verdict.pairs) {
    pair.bad = !pair.bus_gb_per_s ||
               *pair.bus_gb_per_s < kSlowPairShare * verdict.usual_gb_per_s.value_or(0);
  }
  blame_hosts(verdict);
  return verdict;
}

PairVerdict judge_host_pairs(const std::vector<const Result*>& results) {
  LinkTests tests = results;
  std::erase_if(tests, [](const Result* each) {
    return !each->collectives || each->machine.hosts.size() != 2;
  });
  const LinkTests alike = most_common_kind(tests);
  const std::int64_t bytes = size_to_judge(alike);
  std::vector<HostPair> pairs;
  const auto add = [&](const Result* test, const Figure& rate) {
    pairs.push_back({{test->machine.hosts[0].name, test->machine.hosts[1].name}, rate});
  };
  for (const Result* test : alike) {
    const auto& rows = test->collectives.value().rows;
    const auto row = std::ranges::find(rows, bytes, &CollectiveRow::bytes);
    if (row != rows.end()) add(test, row->bus_gb_per_s);
    // A test that hung ends before this size.
    if (rows.back().bytes < bytes) add(test, std::nullopt);
  }
  for (const Result* test : tests) {
    if (link_test_failed(test)) add(test, std::nullopt);
  }
  PairVerdict verdict = judge_host_pairs(std::move(pairs));
  verdict.bytes = bytes;
  return verdict;
}

}  // namespace ddpbench
