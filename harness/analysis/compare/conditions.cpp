#include "analysis/compare/conditions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/run_facts.hpp"
#include "results/schema/caveats.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Differences = std::vector<Difference>;

/// The GPU with the lowest power limit.
GpuInfo most_limited(const Result& result) {
  GpuInfo lowest;
  for (const RankResult& rank : result.ranks) {
    GpuInfo model = model_of(result, rank);
    if (!lowest.power_limit_w ||
        (model.power_limit_w && model.power_limit_w < lowest.power_limit_w))
      lowest = std::move(model);
  }
  return lowest;
}

bool is_lowered(const GpuInfo& gpu) {
  return gpu.power_limit_w && *gpu.power_limit_w < 0.99 * gpu.default_power_limit_w.value_or(0);
}

std::string describe_limit(const GpuInfo& gpu) {
  if (!gpu.power_limit_w) return kNotStated;
  return fmt::format("{:.0f} W", *gpu.power_limit_w) +
         (is_lowered(gpu)
              ? fmt::format(" (lowered from {:.0f} W)", gpu.default_power_limit_w.value_or(0))
              : "");
}

/// Each GPU model has a default limit of its own, which is part of what is being compared.
void add_power_limit(Differences& found, const Result& baseline, const Result& other) {
  const GpuInfo a = most_limited(baseline);
  const GpuInfo b = most_limited(other);
  if (is_lowered(a) || is_lowered(b) || (a.name == b.name && a.power_limit_w && b.power_limit_w))
    found.push_back({"GPU power limit", describe_limit(a), describe_limit(b)});
}

/// One name may stand for two models, as a TorchScript file's does.
void add_model_size(Differences& found, const Case& baseline, const Case& other) {
  const auto a = baseline.summary().parameters;
  const auto b = other.summary().parameters;
  if (a && b && setting_of(baseline.first(), "workload") == setting_of(other.first(), "workload"))
    found.push_back({kModelSize, std::to_string(*a), std::to_string(*b)});
}

std::size_t throttled_runs(const Case& measured) {
  std::size_t count = 0;
  for (const Result* run : measured.runs) {
    if (!kThrottlingCause.detect(*run).empty()) ++count;
  }
  return count;
}

std::string describe_throttling(const Case& measured) {
  if (const std::size_t count = throttled_runs(measured); count > 0)
    return count == measured.runs.size() ? "throttled" : "throttled in some runs";
  const auto& ranks = measured.first().ranks;
  const bool watched = std::any_of(ranks.begin(), ranks.end(), [](const RankResult& rank) {
    return rank.telemetry && rank.telemetry->throttled;
  });
  return watched ? "not throttled" : kNotStated;
}

/// Without those that only set NCCL's logging, and the version that container images export.
Settings nccl_settings(const Result& result) {
  Settings settings;
  for (const HostInfo& host : result.machine.hosts) {
    for (const auto& [name, value] : host.nccl_settings) {
      if (name != "NCCL_VERSION" && !name.starts_with("NCCL_DEBUG")) settings.emplace(name, value);
    }
  }
  return settings;
}

void add_nccl_settings(Differences& found, const Result& baseline, const Result& other) {
  const Settings a = nccl_settings(baseline);
  const Settings b = nccl_settings(other);
  // A log shows its settings only with NCCL_DEBUG=INFO.
  if ((baseline.source == Source::imported && a.empty()) ||
      (other.source == Source::imported && b.empty()))
    return;
  for (const std::string& name : differing_keys(a, b)) {
    const auto value = [&](const Settings& settings) {
      return settings.contains(name) ? to_text(settings.at(name)) : "unset";
    };
    found.push_back({name + " setting", value(a), value(b)});
  }
}

void add_link_transport(Differences& found, const Result& baseline, const Result& other) {
  if (!baseline.collectives || !other.collectives) return;
  const CollectiveSweep& a = *baseline.collectives;
  const CollectiveSweep& b = *other.collectives;
  if (a.network && b.network) found.push_back({"network", *a.network, *b.network});
  if (!a.paths.empty() && !b.paths.empty())
    found.push_back({"path between the ranks", join(a.paths, ", "), join(b.paths, ", ")});
  if (a.hosts && b.hosts)
    found.push_back({"host count", std::to_string(*a.hosts), std::to_string(*b.hosts)});
}

std::string tuned_parts_of(const Result& result) {
  if (result.source == Source::imported) return kNotStated;
  return result.tuned_parts ? join(*result.tuned_parts, ", ") : "none";
}

/// The same setting reaches the hardware decoder on one GPU and not on another.
std::string main_decoding(const DecodedBy& images) {
  if (images.hardware >= std::max(images.cuda, images.cpu)) return "the GPU's hardware unit";
  return images.cuda >= images.cpu ? "CUDA kernels" : "the CPU";
}

void add_tuning(Differences& found, const Case& baseline, const Case& other) {
  if (baseline.first().tuned_parts || other.first().tuned_parts) {
    found.push_back(
        {"set of tuned parts", tuned_parts_of(baseline.first()), tuned_parts_of(other.first())});
  }
  const auto a = decoded_images(baseline.runs);
  const auto b = decoded_images(other.runs);
  if (a && b) found.push_back({"decoding of most images", main_decoding(*a), main_decoding(*b)});
}

/// A caveat that changes what a rate means, and that no setting gives away.
struct TellingCaveat {
  std::string_view name;
  const char* what;
  const char* with;
  const char* without;
};

constexpr std::array<TellingCaveat, 7> kTellingCaveats = {{
    {"data_in_page_cache", "data set's fit in the page cache", "fits", "does not fit"},
    {"cpu_binding", "CPU binding", "too few cores", "no fault"},
    {"skipped_updates", "share of skipped updates", "over 5%", "at most 5%"},
    {"diverged", "loss", "not finite", "finite"},
    {"includes_startup", "start-up time", "included", "left out"},
    {"profiled", "use of a profiler", "on, which slows the host", "off"},
    {"test_transport", "transport of collectives", "the slow test store", "the usual one"},
}};

void add_caveats(Differences& found, const Case& baseline, const Case& other) {
  const bool synthetic =
      baseline.has_caveat("synthetic_data") || other.has_caveat("synthetic_data");
  for (const TellingCaveat& caveat : kTellingCaveats) {
    if (baseline.has_caveat(caveat.name) == other.has_caveat(caveat.name)) continue;
    if (synthetic && caveat.name == "data_in_page_cache") continue;
    const auto state = [&](const Case& measured) {
      if (measured.has_caveat(caveat.name)) return caveat.with;
      const bool told =
          measured.first().source != Source::imported || caveat.name == "includes_startup";
      return told ? caveat.without : kNotStated;
    };
    found.push_back({caveat.what, state(baseline), state(other)});
  }
}

}  // namespace

Hardware hardware_of(const Result& result) {
  Hardware hardware{gpu_of(result), {}, most_limited(result).power_limit_w};
  auto& models = hardware.cpu_models;
  for (const HostInfo& host : result.machine.hosts) {
    if (host.cpu_model && std::find(models.begin(), models.end(), *host.cpu_model) == models.end())
      models.push_back(*host.cpu_model);
  }
  return hardware;
}

bool same_hardware_and_software(const Result& a, const Result& b) {
  return a.software == b.software && hardware_of(a) == hardware_of(b);
}

Figure fewest_usable_cores(const Result& result) {
  Figure fewest;
  for (const HostInfo& host : result.machine.hosts) {
    for (const RankCpus& cpus : host.ranks)
      fewest = std::min(fewest.value_or(cpus.usable_cores), cpus.usable_cores);
  }
  return fewest;
}

Settings launch_conditions(const Result& result) {
  Settings conditions = nccl_settings(result);
  // These name a job or a host, and change from one launch to the next.
  for (const char* name : {"NCCL_COMM_ID", "NCCL_HOSTID", "NCCL_TOPO_DUMP_FILE"})
    conditions.erase(name);
  if (const Figure cores = fewest_usable_cores(result))
    conditions["cores per rank"] = fmt::format("{:.3g}", *cores);
  if (setting_of(result, "bind_cores") == "true") conditions["bind_cores"] = true;
  if (has_caveat(result, "cpu_binding")) conditions["binding"] = std::string("too few cores");
  return conditions;
}

std::vector<Difference> condition_differences(const Case& baseline, const Case& other) {
  Differences found;
  add_model_size(found, baseline, other);
  add_power_limit(found, baseline.first(), other.first());
  if (throttled_runs(baseline) + throttled_runs(other) > 0)
    found.push_back({"GPU throttling", describe_throttling(baseline), describe_throttling(other)});
  const Figure a = fewest_usable_cores(baseline.first());
  const Figure b = fewest_usable_cores(other.first());
  if (a && b) {
    found.push_back(
        {"number of usable cores per rank", fmt::format("{:.3g}", *a), fmt::format("{:.3g}", *b)});
  }
  add_nccl_settings(found, baseline.first(), other.first());
  add_link_transport(found, baseline.first(), other.first());
  add_tuning(found, baseline, other);
  add_caveats(found, baseline, other);
  std::erase_if(found, [](const Difference& each) { return each.baseline == each.other; });
  return found;
}

}  // namespace ddpbench
