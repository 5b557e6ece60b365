#include "analysis/fleet/fleet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/compare/cases.hpp"
#include "analysis/fleet/host_runs.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using HostsByName = std::map<std::string, FleetHost>;

/// Containers and virtual machines often all have one name.
bool only_labels_differ(const std::vector<const Result*>& results) {
  std::set<std::string> names;
  std::set<std::string> labels;
  for (const Result* result : results) {
    labels.insert(result->label);
    for (const HostInfo& host : result->machine.hosts) names.insert(host.name);
  }
  return names.size() <= 1 && labels.size() > 1;
}

HostsByName hosts_by_name(const std::vector<const Result*>& results, bool by_label) {
  HostsByName hosts;
  for (const Result* result : results) {
    if (result->machine.hosts.empty()) hosts[result->label].runs.push_back({result});
    for (const HostInfo& host : result->machine.hosts) {
      HostRun run{result, &host};
      for (const RankResult& rank : result->ranks) {
        if (run.alone() || rank.host == host.name) run.ranks.push_back(&rank);
      }
      hosts[by_label || host.name.empty() ? result->label : host.name].runs.push_back(run);
    }
  }
  return hosts;
}

/// A cluster may have several GPU models. One that too few hosts have is taken for a mistake.
void group_by_gpu_model(HostsByName& hosts) {
  std::map<std::string, std::size_t> counts;
  for (auto& [name, host] : hosts) {
    for (const HostRun& run : host.runs) {
      if (run.info == nullptr) continue;
      for (const GpuInfo& gpu : run.info->gpus) host.gpu = std::max(host.gpu, gpu.name);
    }
    if (!host.gpu.empty()) ++counts[host.gpu];
  }
  if (counts.empty()) return;
  const std::string usual =
      std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
  for (auto& [name, host] : hosts) {
    if (counts[host.gpu] < kSmallestFleet) host.gpu = usual;
  }
}

std::string short_host_name(const std::string& name) {
  const bool is_address = name.find_first_not_of("0123456789.") == std::string::npos;
  return is_address ? name : lower(name.substr(0, name.find('.')));
}

void add_expected(HostsByName& hosts, const std::vector<std::string>& expected) {
  std::set<std::string> present;
  for (const auto& entry : hosts) present.insert(short_host_name(entry.first));
  for (const std::string& name : expected) {
    if (present.insert(short_host_name(name)).second) hosts.try_emplace(name);
  }
}

bool went_wrong(const Result& result) {
  return !is_complete(result) || (result.summary && result.summary->replicas_agree == false) ||
         (result.collectives && result.collectives->sums_correct == false);
}

void judge_broken_runs(const std::vector<FleetHost>& hosts, FleetVerdict& verdict) {
  std::set<std::pair<std::string, Settings>> possible;
  for (const FleetHost& host : hosts) {
    for (const HostRun& run : host.runs) {
      if (is_complete(*run.result)) possible.emplace(host.gpu, fleet_case_of(*run.result));
    }
  }
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    for (const HostRun& run : hosts[i].runs) {
      const Result& result = *run.result;
      if (!went_wrong(result) || (result.collectives && result.machine.hosts.size() == 2)) continue;
      // A case that no such host can run shows a limit of the model, and no fault.
      const bool hit_limit =
          result.status == Status::out_of_memory || result.status == Status::unsupported;
      if (hit_limit && !possible.contains({hosts[i].gpu, fleet_case_of(result)})) continue;
      if (run.alone()) {
        verdict.hosts[i].broken_runs.push_back(&result);
      } else {
        verdict.hosts[i].doubt = "took part in a job of several hosts that failed";
      }
    }
  }
}

/// Returns the hosts that the pairs say something about.
std::set<std::string> judge_pairs(const std::vector<const Result*>& results,
                                  FleetVerdict& verdict) {
  verdict.pairs = judge_host_pairs(results);
  const PairVerdict& pairs = verdict.pairs;
  const std::set<std::string> blamed(pairs.bad_hosts.begin(), pairs.bad_hosts.end());
  std::set<std::string> tested;
  std::set<std::string> cleared;
  std::map<std::string, std::string> suspects;
  for (const HostPair& pair : pairs.pairs) {
    tested.insert(pair.hosts.begin(), pair.hosts.end());
    if (!pair.bad) cleared.insert(pair.hosts.begin(), pair.hosts.end());
  }
  for (const std::size_t index : pairs.unexplained) {
    const auto& [one, other] = pairs.pairs[index].hosts;
    // A host that did well with another partner is in doubt only if this partner did so too.
    if (!cleared.contains(one) || cleared.contains(other)) suspects[one] = other;
    if (!cleared.contains(other) || cleared.contains(one)) suspects[other] = one;
  }
  for (HostVerdict& host : verdict.hosts) {
    host.bad_in_pairs = blamed.contains(host.name);
    if (suspects.contains(host.name)) {
      host.doubt = fmt::format("has a slow or failed link to {}. Test it with other partners",
                               suspects[host.name]);
    } else if (tested.contains(host.name) && !cleared.contains(host.name)) {
      host.doubt = "had its link tested only with bad hosts";
    } else if (!tested.contains(host.name) && 2 * tested.size() > verdict.hosts.size()) {
      host.doubt = "had no link test with another host, unlike most";
    }
  }
  return tested;
}

/// A host must not pass on checks that it did not take.
std::string missed_check(const FleetVerdict& verdict, const HostVerdict& host,
                         const std::string& gpu, std::size_t peers, bool in_pairs) {
  for (std::size_t i = 0; i < verdict.norms.size(); ++i) {
    const FleetNorm& norm = verdict.norms[i];
    // A host without NVML still shows its speed.
    if (norm.gpu != gpu || norm.check >= HostCheck::clock) continue;
    const auto reading = std::ranges::find(host.readings, i, &HostReading::norm);
    if (reading == host.readings.end()) {
      if (2 * norm.hosts > peers) return "did not run the same test as most hosts";
      continue;
    }
    if (norm.too_uneven) return "cannot be judged, because the hosts differ too much";
    // If most hosts are slow, the median is slow too.
    if (10 * norm.far_better >= norm.hosts && reading->value <= norm.far_better_from)
      return "is near the median, but some hosts are clearly faster. The median itself may be slow";
  }
  if (host.readings.empty() && !in_pairs)
    return "cannot be judged, because fewer than 3 hosts ran its test";
  return "";
}

HostStatus status_of(const HostVerdict& host) {
  if (host.bad_in_pairs || !host.odd_parts.empty() || !host.broken_runs.empty() ||
      std::ranges::any_of(host.readings, &HostReading::bad))
    return HostStatus::bad;
  return host.doubt.empty() ? HostStatus::pass : HostStatus::undecided;
}

}  // namespace

std::size_t FleetVerdict::count(HostStatus status) const {
  return static_cast<std::size_t>(std::ranges::count(hosts, status, &HostVerdict::status));
}

FleetVerdict judge_fleet(const std::vector<const Result*>& results, const FleetOptions& options) {
  FleetVerdict verdict{.named_by_label = only_labels_differ(results)};
  HostsByName named = hosts_by_name(results, verdict.named_by_label);
  add_expected(named, options.expected);
  group_by_gpu_model(named);
  std::vector<FleetHost> hosts;
  std::map<std::string, std::size_t> peers;
  for (auto& [name, host] : named) {
    verdict.hosts.push_back({name});
    if (!host.runs.empty()) ++peers[host.gpu];
    hosts.push_back(std::move(host));
  }
  judge_readings(hosts, options, verdict);
  judge_inventories(hosts, verdict);
  judge_broken_runs(hosts, verdict);
  const std::set<std::string> in_pairs = judge_pairs(results, verdict);
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    HostVerdict& host = verdict.hosts[i];
    if (host.doubt.empty()) {
      host.doubt = missed_check(verdict, host, hosts[i].gpu, peers[hosts[i].gpu],
                                in_pairs.contains(host.name));
    }
    host.status = hosts[i].runs.empty() ? HostStatus::missing : status_of(host);
  }
  return verdict;
}

}  // namespace ddpbench
