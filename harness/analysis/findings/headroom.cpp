#include "analysis/findings/headroom.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "analysis/findings/run_facts.hpp"
#include "analysis/findings/stalls.hpp"

namespace ddpbench {
namespace {

/// Of all ranks together, at the pace of the slowest.
Figure loaders_images_per_s(const Result& result) {
  Figure slowest;
  for (const RankResult& rank : result.ranks) {
    const RankCpus* cpus = cpus_of(result, rank);
    if (!rank.loader || cpus == nullptr) return std::nullopt;
    const Figure rate = deliverable_images_per_s(*rank.loader, cpus->usable_cores);
    if (!rate) return std::nullopt;
    slowest = std::min(*rate, slowest.value_or(*rate));
  }
  return slowest ? Figure(*slowest * static_cast<double>(result.ranks.size())) : std::nullopt;
}

void add_run_headroom(LoaderReport& loader, const Result& result) {
  const double consumed = result.summary.value_or(Summary{}).samples_per_s.value_or(0);
  if (consumed <= 0) return;
  if (loader.dataloader) loader.dataloader_headroom = loader.dataloader->images_per_s / consumed;
  const Figure delivered = loaders_images_per_s(result);
  if (!delivered) return;
  // The workers' times leave out decoding on the GPU. Only a wait shows that it sets the pace.
  const bool held_up = setting_of(result, "decoder") == "gpu" && find_stalls(result);
  loader.headroom = (held_up ? std::min(*delivered, consumed) : *delivered) / consumed;
}

void add_study_headroom(LoaderStudy& study) {
  const double target = study.target_images_per_s.value_or(0);
  if (target <= 0 || study.warm.empty()) return;
  study.headroom = fed_images_per_s(study.warm.back()) / target;
  if (study.dataloader) study.dataloader_headroom = study.dataloader->images_per_s / target;
}

}  // namespace

Figure deliverable_images_per_s(const RankLoader& loader, double cores, double slowdown) {
  const double worker_ms = loader.read_ms.value_or(0) + slowdown * (loader.decode_ms.value_or(0) +
                                                                    loader.augment_ms.value_or(0));
  if (worker_ms <= 0 || loader.workers < 1) return std::nullopt;
  const double core_ms = slowdown * loader.cpu_ms.value_or(0);
  const double by_cores = core_ms > 0 ? cores / core_ms : std::numeric_limits<double>::infinity();
  return 1000 * std::min(loader.workers / worker_ms, by_cores);
}

double fed_images_per_s(const LoaderPoint& point) {
  const auto& rates = point.rank_images_per_s;
  return rates.empty() ? point.images_per_s
                       : std::ranges::min(rates) * static_cast<double>(rates.size());
}

void add_headroom(Result& result) {
  if (result.loader) add_run_headroom(*result.loader, result);
  if (result.loader_study) add_study_headroom(*result.loader_study);
}

std::string describe_basis(const DataLoaderRate& rate) {
  if (rate.basis == "measured") return "measured here on the same files";
  if (rate.basis == "scaled") return "scaled from a measurement here with other settings";
  return fmt::format(
      "estimated with {:g} times the reference decoder's time per image in each worker{}",
      kDataLoaderSlowdown, rate.why_not_measured ? ", because " + *rate.why_not_measured : "");
}

}  // namespace ddpbench
