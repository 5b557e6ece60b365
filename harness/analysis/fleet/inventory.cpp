#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "analysis/fleet/host_runs.hpp"

namespace ddpbench {
namespace {

/// The firmware keeps a little more memory on one host than on the next. One module of 32 is 3%.
constexpr double kMemoryTolerance = 0.015;

struct PartValue {
  double amount = 0;  ///< 0 for a part that has only a name.
  std::string value;  ///< "300 W"
  std::string words;  ///< They follow "has": "a power limit of 300 W".

  bool operator<(const PartValue& other) const {
    return std::tie(amount, value) < std::tie(other.amount, other.value);
  }
};

/// A host's parts by name. Of its GPUs and of its runs, the poorest counts.
class HostParts {
 public:
  explicit HostParts(const FleetHost& host) {
    for (const HostRun& run : host.runs) {
      // Only a host that ddpbench inspected has a system. A log lists just the GPUs that it used.
      if (run.info == nullptr || !run.info->os) continue;
      add_host(run, *run.info);
      for (const GpuInfo& gpu : run.info->gpus) add_gpu(gpu);
      for (const RankResult* rank : run.ranks) {
        // An idle link slows down by design, so its generation counts only under load.
        if (rank->telemetry)
          add("pcie_generation", rank->telemetry->pcie_generation, "{}.0", "PCIe {}");
        if (rank->telemetry) add("pcie_width", rank->telemetry->pcie_width, "x{}", "PCIe {}");
      }
    }
  }

  const std::map<std::string, PartValue>& all() const { return parts_; }
  /// Of the GPU that has the most.
  std::int64_t ecc_errors() const { return ecc_errors_; }

 private:
  void add_host(const HostRun& run, const HostInfo& host) {
    // A run that failed early has not looked at the GPUs.
    if (!host.gpus.empty() || run.result->status == Status::complete)
      add("gpus", static_cast<double>(host.gpus.size()), "{}",
          host.gpus.size() == 1 ? "{} GPU" : "{} GPUs");
    add("ram", in_gib(host.ram_mib), "{} GiB", "{} of RAM");
    add("cpu_threads", host.cpu_threads, "{}", "{} CPU threads");
    add_name("cpu_model", host.cpu_model, "the CPU ");
    add_name("driver", host.driver, "driver ");
    for (const auto& [name, version] : run.result->software) add_name(name, version, name + " ");
  }

  void add_gpu(const GpuInfo& gpu) {
    add_name("gpu_model", gpu.name, "the GPU ");
    add("gpu_memory", in_gib(gpu.memory_mib), "{} GiB", "a GPU with {}");
    add("power_limit", gpu.power_limit_w, "{} W", "a power limit of {}");
    add("pcie_width", gpu.pcie_width, "x{}", "PCIe {}");
    add("nvlinks", gpu.nvlinks, "{}", "a GPU with {} active NVLinks");
    ecc_errors_ = std::max(ecc_errors_, gpu.uncorrected_ecc_errors.value_or(0));
  }

  static Figure in_gib(const Figure& mib) { return mib ? Figure(*mib / 1024) : std::nullopt; }

  void add(const std::string& what, const Figure& amount, const char* unit, const char* words) {
    if (!amount) return;
    const std::string value = fmt::format(fmt::runtime(unit), std::llround(*amount));
    keep(what, {*amount, value, fmt::format(fmt::runtime(words), value)});
  }

  void add_name(const std::string& what, const std::optional<std::string>& name,
                const std::string& before) {
    if (name) keep(what, {0, *name, before + *name});
  }

  void keep(const std::string& what, const PartValue& value) {
    PartValue& kept = parts_.try_emplace(what, value).first->second;
    kept = std::min(kept, value);
  }

  std::map<std::string, PartValue> parts_;
  std::int64_t ecc_errors_ = 0;
};

using PartValues = std::vector<std::pair<std::size_t, PartValue>>;

/// The most common value. In a tie it is the greater, so that the poorer hosts are named.
PartValue usual_part(const PartValues& values) {
  std::map<std::string, std::pair<std::size_t, PartValue>> counts;
  for (const auto& [host, value] : values) {
    auto& [count, greatest] = counts[value.value];
    ++count;
    greatest = std::max(greatest, value);
  }
  std::pair<std::size_t, PartValue> usual;
  for (const auto& entry : counts) {
    if (std::tie(usual.first, usual.second.amount) <=
        std::tie(entry.second.first, entry.second.second.amount))
      usual = entry.second;
  }
  return usual.second;
}

bool is_odd_part(const std::string& what, const PartValue& value, const PartValue& usual) {
  const bool is_memory = what == "ram" || what == "gpu_memory";
  return value.value != usual.value &&
         (!is_memory || std::abs(value.amount - usual.amount) > kMemoryTolerance * usual.amount);
}

/// A fault can only take these away, so the hosts that have more may be the healthy ones.
bool can_be_lost(const std::string& what) {
  return what == "gpus" || what == "nvlinks" || what == "power_limit" || what == "ram" ||
         what == "cpu_threads" || what.starts_with("pcie_");
}

}  // namespace

void judge_inventories(const std::vector<FleetHost>& hosts, FleetVerdict& verdict) {
  std::map<std::pair<std::string, std::string>, PartValues> by_part;
  for (std::size_t host = 0; host < hosts.size(); ++host) {
    const HostParts parts(hosts[host]);
    for (const auto& [what, value] : parts.all())
      by_part[{what, hosts[host].gpu}].emplace_back(host, value);
    if (const std::int64_t errors = parts.ecc_errors(); errors > 0) {
      verdict.hosts[host].odd_parts.push_back(
          {"ecc_errors", std::to_string(errors), "0",
           fmt::format("a GPU with {} uncorrected ECC error{}", errors, errors == 1 ? "" : "s")});
    }
  }
  for (const auto& [key, values] : by_part) {
    if (values.size() < kSmallestFleet) continue;
    verdict.inventory_checked = true;
    const PartValue usual = usual_part(values);
    const std::string& what = key.first;
    const auto has_more = [&](const auto& entry) {
      return entry.second.amount > usual.amount && is_odd_part(what, entry.second, usual);
    };
    const auto richer = static_cast<std::size_t>(std::ranges::count_if(values, has_more));
    const bool usual_is_suspect = can_be_lost(what) && 10 * richer >= values.size();
    const PartValue most =
        std::ranges::max(values, {}, [](const auto& entry) { return entry.second.amount; }).second;
    for (const auto& [host, value] : values) {
      const bool odd = is_odd_part(what, value, usual);
      if (usual_is_suspect && !odd) {
        verdict.hosts[host].doubt =
            fmt::format("has {} like most hosts, but some have {}", value.words, most.value);
      }
      if (!odd || (usual_is_suspect && value.amount > usual.amount)) continue;
      verdict.hosts[host].odd_parts.push_back(
          {what, value.value, usual.value, value.words + " instead of " + usual.value});
    }
  }
}

}  // namespace ddpbench
