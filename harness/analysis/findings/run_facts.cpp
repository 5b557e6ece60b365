#include "analysis/findings/run_facts.hpp"

#include <algorithm>

#include "results/io/workload_migration.hpp"
#include "results/schema/caveats.hpp"
#include "support/text.hpp"

namespace ddpbench {

bool is_own_run(const Result& result) {
  return result.producer ? *result.producer == "run" : result.source == Source::measured;
}

bool has_ledger(const Result& result) { return part_ms(result, Part::forward) > 0; }

std::string unit_of(const Result& result) { return result.summary.value_or(Summary{}).unit_name(); }

double step_ms_of(const Result& result) {
  return result.summary ? result.summary->step_ms.mean.value_or(0) : 0;
}

double part_ms(const RankResult& rank, Part part) { return rank.ledger_ms[part].value_or(0); }

double part_ms(const Result& result, Part part) {
  double mean = 0;
  for (const RankResult& rank : result.ranks) {
    mean += part_ms(rank, part) / static_cast<double>(result.ranks.size());
  }
  return mean;
}

double work_ms(const RankResult& rank) {
  return part_ms(rank, Part::forward) + part_ms(rank, Part::backward) +
         part_ms(rank, Part::optimizer);
}

double busiest_work_ms(const Result& result) {
  double most = 0;
  for (const RankResult& rank : result.ranks) most = std::max(most, work_ms(rank));
  return most;
}

double longest_paused_ms(const Result& result) {
  double longest = 0;
  for (const RankResult& rank : result.ranks)
    longest = std::max(longest, rank.paused_ms.value_or(0));
  return longest;
}

std::string setting_of(const Result& result, const std::string& key) {
  const auto found = result.config.find(key);
  return found == result.config.end() ? "" : to_text(found->second);
}

bool on_gpu(const Result& result) {
  return !result.ranks.empty() && result.ranks.front().gpu && !has_caveat(result, "cpu");
}

bool is_tuned(const Result& result) { return setting_of(result, "engine") == "tuned"; }

bool ran_fused_layers(const Result& result) {
  return result.tuned_parts && std::ranges::count(*result.tuned_parts, "layers") > 0;
}

bool is_transformer(const Result& result) {
  return result.workload && result.workload->transformer == true;
}

std::optional<DecodedBy> decoded_images(const std::vector<const Result*>& runs) {
  std::optional<DecodedBy> sum;
  for (const Result* run : runs) {
    for (const RankResult& rank : run->ranks) {
      if (!rank.loader || !rank.loader->decoded_by) continue;
      const DecodedBy& own = *rank.loader->decoded_by;
      const DecodedBy before = sum.value_or(DecodedBy{});
      sum = {before.hardware + own.hardware, before.cuda + own.cuda, before.cpu + own.cpu};
    }
  }
  return sum;
}

bool computes_on_gpu(const Result& result) {
  return has_ledger(result) && on_gpu(result) && !traits_of(result).sleeps;
}

bool could_mix_precision(const Result& result) {
  constexpr double kFirstWithTensorCores = 7;
  if (!on_gpu(result)) return false;
  const std::string precision = result.precision_effective.value_or("");
  const auto capability = model_of(result, result.ranks.front()).capability;
  return (precision == "tf32" || precision == "fp32" || precision == "fp64") &&
         parse_number(capability.value_or("")).value_or(kFirstWithTensorCores) >=
             kFirstWithTensorCores;
}

double host_bound_ms(const RankResult& rank) {
  double ms = 0;
  for (const Part part : {Part::forward, Part::backward, Part::optimizer}) {
    if (std::count(rank.host_bound.begin(), rank.host_bound.end(), name_of(part)) > 0) {
      ms += part_ms(rank, part);
    }
  }
  return ms;
}

std::vector<int> host_bound_ranks(const Result& result) {
  std::vector<int> ranks;
  for (const RankResult& rank : result.ranks) {
    if (host_bound_ms(rank) >= step_ms_of(result) / 2) ranks.push_back(rank.rank);
  }
  return ranks;
}

const HostInfo* host_of(const Result& result, const RankResult& rank) {
  for (const HostInfo& host : result.machine.hosts) {
    if (host.name == rank.host) return &host;
  }
  return nullptr;
}

const RankCpus* cpus_of(const Result& result, const RankResult& rank) {
  for (const HostInfo& host : result.machine.hosts) {
    for (const RankCpus& cpus : host.ranks) {
      if (cpus.rank == rank.rank) return &cpus;
    }
  }
  return nullptr;
}

bool is_bound(const Result& result, const RankResult& rank) {
  const HostInfo* host = host_of(result, rank);
  const RankCpus* own = cpus_of(result, rank);
  if (host == nullptr || own == nullptr) return false;
  bool poorest = true;
  bool outdone = false;
  for (const RankCpus& other : host->ranks) {
    poorest = poorest && own->usable_cores <= other.usable_cores;
    outdone = outdone || (2 * own->affinity_cores <= other.affinity_cores &&
                          2 * own->usable_cores <= other.usable_cores);
  }
  return outdone || (poorest && has_caveat(result, "cpu_binding"));
}

GpuInfo model_of(const Result& result, const RankResult& rank) {
  GpuInfo model{.name = rank.gpu.value_or("")};
  const HostInfo* host = host_of(result, rank);
  if (host == nullptr) return model;
  for (const GpuInfo& gpu : host->gpus) {
    if (gpu.name != model.name) continue;
    model.capability = gpu.capability;
    model.memory_mib = std::max(model.memory_mib, gpu.memory_mib);
    model.default_power_limit_w = std::max(model.default_power_limit_w, gpu.default_power_limit_w);
    model.max_sm_clock_mhz = std::max(model.max_sm_clock_mhz, gpu.max_sm_clock_mhz);
    model.max_pcie_generation = std::max(model.max_pcie_generation, gpu.max_pcie_generation);
    model.max_pcie_width = std::max(model.max_pcie_width, gpu.max_pcie_width);
    if (!model.power_limit_w || (gpu.power_limit_w && gpu.power_limit_w < model.power_limit_w)) {
      model.power_limit_w = gpu.power_limit_w;
    }
  }
  return model;
}

std::vector<int> all_ranks(const Result& result) {
  std::vector<int> ranks;
  ranks.reserve(result.ranks.size());
  for (const RankResult& rank : result.ranks) ranks.push_back(rank.rank);
  return ranks;
}

}  // namespace ddpbench
