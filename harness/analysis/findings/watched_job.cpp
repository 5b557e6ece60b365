#include "analysis/findings/watched_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/causes/cpu_binding.hpp"
#include "analysis/findings/remedies.hpp"
#include "analysis/findings/run_facts.hpp"

namespace ddpbench {
namespace {

/// Workers slow each other down, and the step without its wait is only an estimate.
constexpr double kSpareWorkerFactor = 1.25;
constexpr double kMostProcesses = 32;
/// Stored findings are recognised by this.
constexpr std::string_view kEpochStartEvidence = "Each epoch starts with a wait";

const RankResult& most_starved(const Result& result) {
  return *std::ranges::max_element(
      result.ranks, {}, [](const RankResult& rank) { return part_ms(rank, Part::data_wait); });
}

}  // namespace

const WatchedLoader* dataloader_of(const Result& result) {
  return result.watched && result.watched->loader ? &*result.watched->loader : nullptr;
}

bool may_normalize_on_gpu(const Result& result) {
  const WatchedLoader* loader = dataloader_of(result);
  return on_gpu(result) && loader != nullptr && loader->normalizes.value_or(false);
}

double outside_ms_per_step(const Result& result, std::string_view kind) {
  if (!result.watched || !result.outside_steps_s || result.watched->total_steps < 1) return 0;
  for (const auto& [name, seconds] : result.outside_steps_s->seconds) {
    if (name == kind) return 1000 * seconds / static_cast<double>(result.watched->total_steps);
  }
  return 0;
}

double outside_ms_per_step(const Result& result) {
  return outside_ms_per_step(result, "epoch_starts") + outside_ms_per_step(result, "validation") +
         outside_ms_per_step(result, "checkpoints");
}

bool is_often_interrupted(const Result& result) {
  return !kInterruptionsCause.detect(result).empty();
}

WorkerCounts workers_to_keep_up(const Result& result, double wait_ms) {
  const WatchedLoader* loader = dataloader_of(result);
  if (loader == nullptr || result.ranks.empty()) return {};
  const double step_ms = step_ms_of(result);
  // A starved job runs at its workers' pace. Without workers, it waits for the whole of a batch.
  const double batch_ms = loader->workers > 0 ? loader->workers * step_ms : wait_ms;
  const double busy_ms = std::max(step_ms - wait_ms, 0.01 * step_ms);
  const double needed =
      std::max(loader->workers + 1.0,
               std::min(kMostProcesses, std::ceil(kSpareWorkerFactor * batch_ms / busy_ms)));
  const RankCpus* cpus = cpus_of(result, most_starved(result));
  const double cores = cpus == nullptr ? needed : std::max(1.0, std::floor(cpus->usable_cores));
  return {std::llround(needed), std::llround(std::min(needed, cores))};
}

void explain_dataloader(Finding& finding, const Result& result) {
  const WatchedLoader* loader = dataloader_of(result);
  if (loader == nullptr) return;
  const RankResult& rank = most_starved(result);
  const RankCpus* cpus = cpus_of(result, rank);
  finding.evidence += fmt::format(" Its DataLoader has num_workers={}", loader->workers);
  finding.evidence += cpus == nullptr
                          ? "."
                          : fmt::format(", and the rank has {:.3g} core{}.", cpus->usable_cores,
                                        cpus->usable_cores == 1 ? "" : "s");
  const WorkerCounts workers = workers_to_keep_up(result, finding.cost_ms.value_or(0));
  finding.remedy = "Give the DataLoader more workers.";
  if (workers.with_a_core < workers.needed) {
    finding.remedy = fmt::format(
        "Keeping up would take {} workers or more, which is more than the rank has cores. If they "
        "wait for the disk, add them anyway. If they are busy, {}decode on the GPU, store smaller "
        "files, or use more cores.",
        workers.needed,
        may_normalize_on_gpu(result) ? "move ToTensor and Normalize to the GPU, " : "");
  }
  if (loader->iterable) {
    finding.remedy +=
        " First check that your IterableDataset splits its data among the workers. If it does not, "
        "each new worker repeats all of the samples.";
  }
  finding.pytorch = as_line_to_change({{"workers", workers.needed}}, result);
  if (cpus != nullptr && is_bound(result, rank) && loader->workers + 1 >= cpus->usable_cores) {
    blame_binding(finding, result, *cpus);
  }
}

std::optional<Finding> epoch_start_finding(const Result& result) {
  const WatchedLoader* loader = dataloader_of(result);
  const double wait_ms = outside_ms_per_step(result, "epoch_starts");
  if (loader == nullptr || wait_ms <= 0) return std::nullopt;
  const auto& counts = result.watched->outside_counts;
  const auto starts = counts.contains("epoch_starts") ? counts.at("epoch_starts") : 1;
  const double each_s = wait_ms * static_cast<double>(result.watched->total_steps) / 1000 /
                        static_cast<double>(std::max<std::int64_t>(1, starts));
  Finding finding = new_finding(kLoaderCause, result);
  finding.cost_ms = wait_ms;
  finding.evidence = fmt::format(
      "{} of {:.2f} s for the first batch. That is not part of the step time or the rate above.",
      kEpochStartEvidence, each_s);
  finding.remedy = "Make the epochs longer, or the first batch quicker to load.";
  if (!loader->persistent_workers) {
    finding.remedy = "Keep the workers alive between epochs. Longer epochs also help.";
    finding.pytorch = as_line_to_change({{"persistent_workers", true}}, result);
  }
  return finding;
}

bool is_on_epoch_starts(const Finding& finding) {
  return finding.evidence.starts_with(kEpochStartEvidence);
}

std::string as_line_to_change(const Settings& changes, const Result& result) {
  const WatchedLoader* loader = dataloader_of(result);
  const bool of_loader = changes.contains("workers") || changes.contains("pin_memory") ||
                         changes.contains("persistent_workers") ||
                         changes.contains("normalize_on_gpu");
  if (!of_loader || loader == nullptr || !loader->made_at) return as_pytorch(changes);
  return fmt::format("{}. Your DataLoader is made at {}", as_pytorch(changes), *loader->made_at);
}

}  // namespace ddpbench
