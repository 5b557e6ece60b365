#include "analysis/findings/data_wait.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/causes/cpu_binding.hpp"
#include "analysis/findings/remedies.hpp"
#include "analysis/findings/run_facts.hpp"
#include "analysis/findings/watched_job.hpp"
#include "results/io/workload_migration.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

/// A loader that needs this share of the slowest loader's time is named in the finding too.
constexpr double kAlikeShare = 0.6;
/// The step without its wait is only an estimate, and workers slow each other down.
constexpr double kWorkerHeadroom = 1.5;
constexpr double kMostWorkers = 64;

double own_wait_ms(const RankResult& rank) {
  // The copy to the device takes as long with any loader, and a pause may have fallen in the wait.
  return std::max(0.0, part_ms(rank, Part::data_wait) - rank.data_copy_ms.value_or(0) -
                           rank.paused_ms.value_or(0));
}

double image_ms(const RankLoader& loader) {
  return loader.read_ms.value_or(0) + loader.decode_ms.value_or(0) + loader.augment_ms.value_or(0);
}

bool reads_dominate(const RankLoader& loader) {
  return loader.read_ms.value_or(0) > image_ms(loader) / 2;
}

double images_per_step(const Result& result) {
  const auto images = result.summary ? result.summary->global_batch.value_or(0) : 0;
  return static_cast<double>(images) / static_cast<double>(result.ranks.size());
}

/// Other producers may know the number of workers, but not their times or the batch.
bool has_loader_times(const Result& result, const RankResult& rank) {
  return rank.loader &&
         (is_own_run(result) || (image_ms(*rank.loader) > 0 && images_per_step(result) > 0));
}

/// How long a rank's workers take to make one step's images.
double supply_ms(const Result& result, const RankResult& rank) {
  if (!rank.loader || rank.loader->workers < 1) return 0;
  return images_per_step(result) * image_ms(*rank.loader) / rank.loader->workers;
}

/// The workers' times leave out decoding on the GPU, so they cannot explain a wait for that.
bool waits_for_gpu_decoder(const Result& result, const RankResult& rank) {
  return setting_of(result, "decoder") == "gpu" &&
         supply_ms(result, rank) < kAlikeShare * step_ms_of(result);
}

/// The next decoder that needs less of the cores; or no change.
Settings cheaper_decoder(const Result& result) {
  const std::string decoder = setting_of(result, "decoder");
  if (decoder == "reference") return {{"decoder", std::string("fast")}};
  if (decoder == "fast" && on_gpu(result)) return {{"decoder", std::string("gpu")}};
  return {};
}

const RankResult& longest_waiter(const Result& result) {
  return *std::max_element(
      result.ranks.begin(), result.ranks.end(),
      [](const RankResult& a, const RankResult& b) { return own_wait_ms(a) < own_wait_ms(b); });
}

/// When all loaders are equally slow, the slightly slowest rank gets all the data wait and the
/// others wait for that rank. So ranks are judged by their loader's speed if that explains the
/// step.
std::vector<int> starved_ranks(const Result& result, const RankResult& worst) {
  const double pace_ms = supply_ms(result, worst);
  const bool by_pace = pace_ms >= kAlikeShare * step_ms_of(result);
  std::vector<int> ranks;
  for (const RankResult& rank : result.ranks) {
    if (by_pace ? supply_ms(result, rank) >= kAlikeShare * pace_ms
                : own_wait_ms(rank) >= kAlikeShare * own_wait_ms(worst)) {
      ranks.push_back(rank.rank);
    }
  }
  return ranks;
}

std::string describe_loader(const Result& result, const RankResult& rank, const RankLoader& own) {
  std::string text = fmt::format(
      " With {} worker{}, its loader needs {:.1f} ms for a step's images: each takes {:.2f} ms to "
      "read, {:.2f} ms to decode and {:.2f} ms to augment.",
      own.workers, own.workers == 1 ? "" : "s", supply_ms(result, rank), own.read_ms.value_or(0),
      own.decode_ms.value_or(0), own.augment_ms.value_or(0));
  if (own.cpu_ms && !reads_dominate(own) && *own.cpu_ms < 0.75 * image_ms(own)) {
    text += fmt::format(" The workers had a core for only {:.0f}% of that time.",
                        100 * *own.cpu_ms / image_ms(own));
  }
  return text;
}

/// The smallest mean file among the ranks, if this rank's is at least twice that.
Figure much_smaller_files_kib(const Result& result, const RankLoader& own) {
  Figure smallest;
  for (const RankResult& rank : result.ranks) {
    const Figure kib = rank.loader ? rank.loader->file_kib : std::nullopt;
    if (kib && 2 * *kib <= own.file_kib.value_or(0) && (!smallest || kib < smallest))
      smallest = kib;
  }
  return smallest;
}

double clear_step_ms(const Result& result, double cost_ms) {
  return std::max(step_ms_of(result) - cost_ms, 0.01 * step_ms_of(result));
}

std::string loader_remedy(const Result& result, const RankLoader& own, const RankCpus* cpus,
                          double cost_ms) {
  const double cores =
      images_per_step(result) * own.cpu_ms.value_or(image_ms(own)) / clear_step_ms(result, cost_ms);
  const char* cheaper = cheaper_decoder(result).empty() ? "store smaller images"
                                                        : "use a cheaper decoder or smaller images";
  if (cpus != nullptr && cores > cpus->usable_cores) {
    return fmt::format(
        "Give the loader more workers and cores, or {}: keeping up takes about {:.1f} cores for "
        "this rank, which has {:.3g}.",
        cheaper, cores, cpus->usable_cores);
  }
  if (cpus == nullptr || !more_workers(result, cost_ms).empty()) {
    return "Give the loader more workers.";
  }
  return fmt::format("More workers would find no free core: give the rank more cores, or {}.",
                     cheaper);
}

}  // namespace

// One rank's data wait is the others' peer_wait. So the job loses at most the sum of the ranks'
// data waits, and no more than its busiest rank stood idle.
double data_wait_cost_ms(const Result& result) {
  double all_waits_ms = 0;
  double least_idle_ms = step_ms_of(result);
  for (const RankResult& rank : result.ranks) {
    all_waits_ms += own_wait_ms(rank);
    least_idle_ms = std::min(least_idle_ms, own_wait_ms(rank) + part_ms(rank, Part::peer_wait));
  }
  return std::min(all_waits_ms, least_idle_ms);
}

double uneven_data_wait_ms(const Result& result) {
  const auto [best, worst] = std::ranges::minmax_element(result.ranks, {}, own_wait_ms);
  return std::min(own_wait_ms(*worst) - own_wait_ms(*best),
                  part_ms(*best, Part::peer_wait) - part_ms(*worst, Part::peer_wait));
}

Settings more_workers(const Result& result, double cost_ms) {
  const RankResult& rank = longest_waiter(result);
  const RankCpus* cpus = cpus_of(result, rank);
  if (!rank.loader || cpus == nullptr || image_ms(*rank.loader) <= 0) return {};
  if (waits_for_gpu_decoder(result, rank)) return {};
  const RankLoader& own = *rank.loader;
  const double busy_ms = std::max(0.01, own.cpu_ms.value_or(image_ms(own)));
  // A worker that waits for a read leaves its core to another.
  const double each_ms = reads_dominate(own) ? std::max(busy_ms, image_ms(own)) : busy_ms;
  const double cores = std::max(1.0, cpus->usable_cores - (on_gpu(result) ? 1 : 0));
  const double needed = std::ceil(kWorkerHeadroom * images_per_step(result) * each_ms /
                                  clear_step_ms(result, cost_ms));
  const auto workers = static_cast<std::int64_t>(
      std::min({std::max(needed, own.workers + 1.0), cores * (each_ms / busy_ms), kMostWorkers}));
  return workers > own.workers ? Settings{{"workers", workers}} : Settings{};
}

Finding explain_data_wait(const Result& result, double cost_ms) {
  const RankResult& worst = longest_waiter(result);
  Finding finding = new_finding(kLoaderCause, result);
  finding.ranks = starved_ranks(result, worst);
  finding.cost_ms = cost_ms;
  finding.evidence =
      fmt::format("Rank {} waited for its batch for {:.1f} ms of each {:.1f} ms step.", worst.rank,
                  own_wait_ms(worst), step_ms_of(result));
  if (traits_of(result).own_data && !has_caveat(result, "synthetic_data")) {
    // The workload reads its file itself, and has no workers.
    finding.cause = kStorageCause.name;
    finding.remedy = "Put the data on a local SSD or in memory.";
    return finding;
  }
  explain_dataloader(finding, result);
  if (!has_loader_times(result, worst)) return finding;
  const RankLoader own = worst.loader.value_or(RankLoader{});
  const RankCpus* cpus = cpus_of(result, worst);
  if (waits_for_gpu_decoder(result, worst)) {
    finding.evidence += fmt::format(
        " Its workers need only {:.1f} ms for a step's images, and the GPU does the rest.",
        supply_ms(result, worst));
    finding.remedy = "Decode on the CPU if it has cores to spare, or store smaller images.";
    recommend(finding, {{"decoder", std::string("fast")}});
    return finding;
  }
  finding.evidence += describe_loader(result, worst, own);
  finding.remedy = loader_remedy(result, own, cpus, cost_ms);
  const Settings workers = more_workers(result, cost_ms);
  recommend(finding, workers.empty() && !reads_dominate(own) ? cheaper_decoder(result) : workers);
  if (const Figure others_kib = much_smaller_files_kib(result, own)) {
    finding.evidence += fmt::format(" Its files average {:.0f} KiB, and another rank's {:.0f} KiB.",
                                    own.file_kib.value_or(0), *others_kib);
    finding.remedy = "Shrink this rank's images, or spread the large ones over all ranks.";
  }
  if (reads_dominate(own)) {
    finding.cause = kStorageCause.name;
    finding.remedy = kStorageCause.remedy;
  } else if (cpus != nullptr && is_bound(result, worst) && own.workers + 1 >= cpus->usable_cores) {
    blame_binding(finding, result, *cpus);
  }
  return finding;
}

}  // namespace ddpbench
