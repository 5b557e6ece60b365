#include "analysis/diagnose/candidates.hpp"

#include <algorithm>

#include "analysis/diagnose/experiments.hpp"
#include "analysis/diagnose/job_candidates.hpp"
#include "analysis/findings/causes/python_loader.hpp"
#include "analysis/findings/data_wait.hpp"
#include "analysis/findings/remedies.hpp"
#include "analysis/findings/run_facts.hpp"
#include "analysis/findings/stalls.hpp"
#include "results/io/workload_migration.hpp"
#include "results/schema/caveats.hpp"
#include "support/files.hpp"

namespace ddpbench {
namespace {

/// An experiment could not tell a smaller gain from noise.
constexpr double kWorthTryingShare = 0.03;
constexpr std::int64_t kBucketFactor = 4;

using Candidates = std::vector<Candidate>;

std::optional<std::string> unless(bool worthwhile, const char* reason) {
  return worthwhile ? std::nullopt : std::optional<std::string>(reason);
}

void add_loader_settings(Candidates& candidates, const Result& result) {
  if (!result.loader) return;
  const double wait_ms = data_wait_cost_ms(result);
  const Cause* cause = &cause_named(explain_data_wait(result, wait_ms).cause);
  const auto keeps_up = unless(
      wait_ms >= kWorthTryingShare * step_ms_of(result),
      detect_python_loader(result).empty()
          ? "the loader keeps up"
          : "it would show no gain with ddpbench's loader, but a DataLoader would be too slow");
  const Settings changes = more_workers(result, wait_ms);
  candidates.push_back(
      {"workers", cause, changes,
       keeps_up ? keeps_up
                : unless(!changes.empty(), "more workers would find no free core, or no work")});

  const std::string decoder = setting_of(result, "decoder");
  const auto try_decoder = [&](const std::string& name, std::optional<std::string> pointless) {
    candidates.push_back({name + "_decoder", cause, {{"decoder", name}}, std::move(pointless)});
  };
  const auto no_help =
      keeps_up ? keeps_up
               : unless(cause != &kStorageCause, "most of the loader's time goes to reading");
  if (decoder == "reference") try_decoder("fast", no_help);
  // Decoding takes the GPU from training, which no wait shows.
  if (decoder == "gpu") try_decoder("fast", keeps_up ? std::nullopt : no_help);
  if (decoder == "reference" || decoder == "fast") {
    try_decoder("gpu", on_gpu(result) ? no_help : "it needs a GPU");
  }
}

void add_device_settings(Candidates& candidates, const Result& result) {
  if (traits_of(result).sleeps) return;
  const auto hidden = unless(!find_stalls(result), "the wait for data would hide its gain");
  if (could_mix_precision(result)) {
    candidates.push_back({"amp", &kPrecisionCause, {{"precision", std::string("fp16")}}, hidden});
  }
  if (setting_of(result, "channels_last") == "false" && traits_of(result).suits_channels_last) {
    candidates.push_back({"channels_last", &kLayoutCause, {{"channels_last", true}}, hidden});
  }
  if (!on_gpu(result)) return;
  const bool waits_for_host =
      std::any_of(result.ranks.begin(), result.ranks.end(),
                  [](const auto& rank) { return !rank.host_bound.empty(); });
  const Settings changes = larger_batch(result, host_bound_ranks(result).empty() ? 2 : 4);
  candidates.push_back({"larger_batch", waits_for_host ? &kHostBoundCause : &kBatchSizeCause,
                        changes,
                        changes.empty() ? "twice the batch would not fit in memory" : hidden});
}

void add_communication(Candidates& candidates, const Result& result) {
  if (!result.allreduce) return;
  if (setting_of(result, "sync_bn") == "true") {
    candidates.push_back({"local_batch_norm", &kSyncBnCause, {{"sync_bn", false}}});
  }
  const auto hidden = unless(result.allreduce->exposed_ms >= kWorthTryingShare * step_ms_of(result),
                             "the all-reduce is hardly exposed");
  if (setting_of(result, "grad_compression") == "none") {
    candidates.push_back(
        {"compression", &kAllReduceCause, {{"grad_compression", std::string("fp16")}}, hidden});
  }
  std::int64_t largest_mib = 0;
  for (const Bucket& bucket : result.allreduce->buckets) {
    largest_mib = std::max(largest_mib, bucket.bytes / static_cast<std::int64_t>(kMiB));
  }
  const auto resize = [&](const char* name, std::int64_t mib) {
    candidates.push_back(
        {name, &kAllReduceCause, {{"bucket_mib", static_cast<double>(mib)}}, hidden});
  };
  if (largest_mib >= kBucketFactor) resize("smaller_buckets", largest_mib / kBucketFactor);
  if (result.allreduce->buckets.size() > 2) {
    resize("larger_buckets", std::max<std::int64_t>(1, largest_mib) * kBucketFactor);
  }
}

}  // namespace

std::vector<Candidate> candidates_for(const Result& result) {
  if (result.watched) return job_candidates_for(result);
  Candidates candidates;
  add_loader_settings(candidates, result);
  add_communication(candidates, result);
  add_device_settings(candidates, result);
  return candidates;
}

bool has_ceiling(const Result& result) {
  const std::string precision = result.precision_effective.value_or("");
  return has_fused_layers(result) &&
         (precision == "fp16" || precision == "bf16" || could_mix_precision(result));
}

Figure ceiling_rate(const Result& result) {
  if (!result.diagnosis || !has_ceiling(result)) return std::nullopt;
  return rate_of(*result.diagnosis, kCeiling);
}

Candidate ceiling_for(const Result& result) {
  Candidate ceiling;
  if (!is_tuned(result)) ceiling.changes["engine"] = std::string("tuned");
  if (could_mix_precision(result)) ceiling.changes["precision"] = std::string("fp16");
  if (setting_of(result, "channels_last") == "false") ceiling.changes["channels_last"] = true;
  if (!on_gpu(result)) {
    ceiling.pointless = "the tuned engine needs a GPU";
  } else if (traits_of(result).sleeps) {
    ceiling.pointless = "the timed workload takes as long on any engine";
  } else if (!has_ceiling(result)) {
    ceiling.pointless =
        "the tuned engine cannot fuse this model's layers, so it would not show the machine's "
        "limit";
  } else if (has_caveat(result, "shared_gpu")) {
    ceiling.pointless = "the ranks share a GPU";
  } else if (ceiling.changes.empty()) {
    ceiling.pointless = "the configuration is tuned, so its rate on synthetic data is the ceiling";
  }
  if (result.loader) ceiling.changes["data"] = std::string("synthetic");
  return ceiling;
}

}  // namespace ddpbench
