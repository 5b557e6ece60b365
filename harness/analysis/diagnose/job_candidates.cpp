#include "analysis/diagnose/job_candidates.hpp"

#include "analysis/findings/data_wait.hpp"
#include "analysis/findings/run_facts.hpp"
#include "analysis/findings/watched_job.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

/// An experiment could not tell a smaller gain from noise.
constexpr double kLeastCostShare = 0.03;
constexpr double kBucketStep = 4;

void add_dataloader_settings(std::vector<Candidate>& candidates, const Result& result,
                             const WatchedLoader& loader) {
  const double wait_ms = data_wait_cost_ms(result);
  const WorkerCounts workers = workers_to_keep_up(result, wait_ms);
  const auto try_workers = [&](const char* name, std::int64_t count) {
    candidates.push_back({name, &kLoaderCause, {{"workers", count}}});
  };
  const bool waits = wait_ms >= kLeastCostShare * step_ms_of(result);
  if (waits && may_normalize_on_gpu(result)) {
    candidates.push_back({"normalize_on_gpu", &kLoaderCause, {{"normalize_on_gpu", true}}});
  }
  if (!waits) {
    candidates.push_back({"workers", &kLoaderCause, {}, "the job does not wait for its batches"});
  } else if (loader.iterable) {
    candidates.push_back(
        {"workers", &kLoaderCause, {}, "an IterableDataset might repeat its data in new workers"});
  } else {
    const bool has_free_cores = workers.with_a_core > loader.workers;
    // Workers that wait for storage need no core of their own.
    if (has_free_cores) try_workers("workers", workers.with_a_core);
    if (workers.needed > workers.with_a_core) {
      try_workers(has_free_cores ? "more_workers" : "workers", workers.needed);
    }
  }
  if (on_gpu(result) && !loader.pin_memory) {
    candidates.push_back({"pin_memory", &kLoaderCause, {{"pin_memory", true}}});
  }
  if (loader.workers > 0 && !loader.persistent_workers) {
    candidates.push_back({"persistent_workers", &kLoaderCause, {{"persistent_workers", true}}});
    if (!result.watched->outside_counts.contains("epoch_starts")) {
      candidates.back().pointless = "no new epoch began within the baseline";
    }
  }
}

void add_bucket_sizes(std::vector<Candidate>& candidates, const Result& result) {
  const Figure mib = parse_number(setting_of(result, "bucket_mib"));
  if (!mib || result.ranks.size() < 2) return;
  for (const auto& [name, factor] :
       {std::pair{"smaller_buckets", 1 / kBucketStep}, std::pair{"larger_buckets", kBucketStep}}) {
    candidates.push_back({name, &kAllReduceCause, {{"bucket_mib", *mib * factor}}});
    if (part_ms(result, Part::allreduce_exposed) < kLeastCostShare * step_ms_of(result)) {
      candidates.back().pointless = "the job hardly waits for the all-reduce";
    }
  }
}

}  // namespace

std::vector<Candidate> job_candidates_for(const Result& result) {
  std::vector<Candidate> candidates;
  if (const WatchedLoader* loader = dataloader_of(result)) {
    add_dataloader_settings(candidates, result, *loader);
  }
  if (setting_of(result, "sync_bn") == "true") {
    candidates.push_back({"local_batch_norm", &kSyncBnCause, {{"sync_bn", false}}});
  }
  add_bucket_sizes(candidates, result);
  const bool has_convolutions = result.config.contains("channels_last");
  if (has_convolutions && setting_of(result, "cudnn_benchmark") == "false") {
    candidates.push_back({"cudnn_benchmark", &kAutotuningCause, {{"cudnn_benchmark", true}}});
  }
  return candidates;
}

}  // namespace ddpbench
