#include "analysis/findings/causes/python_loader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/findings.hpp"
#include "analysis/findings/headroom.hpp"
#include "analysis/findings/remedies.hpp"
#include "analysis/findings/run_facts.hpp"

namespace ddpbench {
namespace {

/// Workers slow each other down, and a job also pins and copies its batches.
constexpr double kAdvisedHeadroom = 1.2;

struct DataLoaderFacts {
  DataLoaderRate rate;
  double headroom = 0;
  Figure cores;  ///< Of one rank.
};

Figure fewest_cores(const Result& result) {
  Figure fewest;
  for (const HostInfo& host : result.machine.hosts) {
    for (const RankCpus& cpus : host.ranks) {
      fewest = std::min(cpus.usable_cores, fewest.value_or(cpus.usable_cores));
    }
  }
  return fewest;
}

std::optional<DataLoaderFacts> dataloader_facts(const Result& result) {
  const auto facts_of = [&](const auto& part) -> std::optional<DataLoaderFacts> {
    if (!part || !part->dataloader || part->dataloader_headroom.value_or(0) <= 0) return {};
    return DataLoaderFacts{*part->dataloader, *part->dataloader_headroom, fewest_cores(result)};
  };
  return result.loader_study ? facts_of(result.loader_study) : facts_of(result.loader);
}

std::string describe_dataloader_rate(const DataLoaderRate& rate) {
  return fmt::format(
      "With {} worker{} per rank, PyTorch's DataLoader delivers {:.0f} images/s ({}).",
      rate.workers, rate.workers == 1 ? "" : "s", rate.images_per_s, describe_basis(rate));
}

void advise_python_job(Finding& finding, const DataLoaderFacts& facts) {
  const double busy =
      std::min<double>(facts.rate.workers, facts.cores.value_or(facts.rate.workers));
  const auto needed =
      static_cast<std::int64_t>(std::ceil(kAdvisedHeadroom * busy / facts.headroom));
  // The training thread needs a core too.
  if (facts.cores && static_cast<double>(needed + 1) > *facts.cores) {
    finding.remedy = fmt::format(
        "The DataLoader needs about {} workers per rank with a core each, but a rank has {:.3g} in "
        "all. Give the job more cores, store smaller images, or decode on the GPU.",
        needed, *facts.cores);
    finding.pytorch = as_pytorch({{"decoder", std::string("gpu")}});
  } else {
    finding.remedy = fmt::format("Give the DataLoader about {} workers per rank.", needed);
    finding.pytorch = as_pytorch({{"workers", needed}});
  }
  finding.remedy += " To know what your own job loses, run `ddpbench watch -- COMMAND`.";
}

}  // namespace

// It is advice because it costs the measured run nothing: no comparison may hold it against a
// machine.
const Cause kPythonLoaderCause = {
    .name = "python_loader",
    .headline = "PyTorch's DataLoader would be too slow for this training",
    .detect = detect_python_loader,
    .advice = true};

Findings detect_python_loader(const Result& result) {
  const auto facts = dataloader_facts(result);
  if (!facts || facts->headroom >= 1) return {};
  Finding finding = new_finding(kPythonLoaderCause, result);
  finding.evidence = fmt::format(
      "A Python job with these settings would wait for its data. {} That is {:.0f}% of the {:.0f} "
      "images/s that the training takes.",
      describe_dataloader_rate(facts->rate), std::floor(100 * facts->headroom),
      facts->rate.images_per_s / facts->headroom);
  advise_python_job(finding, *facts);
  return {finding};
}

void merge_python_loader(Findings& findings, const Result& result) {
  const auto facts = dataloader_facts(result);
  const auto starved = std::ranges::find_if(findings, [&](const Finding& finding) {
    return cause_of(finding).stage == Stage::data && !is_minor(finding, result);
  });
  if (!facts || facts->headroom >= 1 || starved == findings.end()) return;
  starved->evidence += " A Python job would wait longer. " + describe_dataloader_rate(facts->rate);
  std::erase_if(findings,
                [](const Finding& finding) { return has_cause(finding, kPythonLoaderCause); });
}

}  // namespace ddpbench
