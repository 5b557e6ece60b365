#include "importers/traces/trace_result.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/findings/findings.hpp"
#include "ledger/tally.hpp"
#include "results/schema/caveats.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

using Readings = std::vector<RankReading>;

constexpr double kClocksDifferShare = 0.2;

Figure mean_per_step(const RankReading& rank, Figure TracedStep::*member) {
  Figure sum;
  for (const TracedStep& step : rank.steps) {
    if (step.*member) sum = sum.value_or(0) + *(step.*member);
  }
  return sum ? Figure(*sum / static_cast<double>(rank.steps.size())) : std::nullopt;
}

/// The traces' own figure wins over the user's.
std::optional<int> settle_world_size(const Readings& ranks, const ImportOptions& options,
                                     std::set<std::string>& warnings) {
  const TraceOrigin& last = ranks.back().origin;
  if (last.world_size && options.world_size && last.world_size != options.world_size) {
    warnings.insert(fmt::format("--world-size {} was not used, as the traces state {}.",
                                *options.world_size, *last.world_size));
  }
  const std::optional<int> size = last.world_size ? last.world_size : options.world_size;
  if (size && (last.rank >= size || size > kMostTracedRanks)) {
    throw InputError(fmt::format("{}: rank {} does not fit a job of {} ranks (at most {})",
                                 last.file.string(), *last.rank, *size, kMostTracedRanks));
  }
  if (size) return size;
  const bool alone = ranks.size() == 1 && last.rank == 0 && ranks[0].steps[0].collectives.empty();
  if (alone) return 1;
  warnings.insert(
      "The traces do not state the number of ranks. Pass --world-size to learn whether any are "
      "missing.");
  return std::nullopt;
}

std::vector<int> find_missing_ranks(const Readings& ranks, std::optional<int> world_size) {
  std::vector<int> missing;
  auto next = ranks.begin();
  for (int rank = 0; rank < world_size.value_or(*ranks.back().origin.rank); ++rank) {
    if (next != ranks.end() && next->origin.rank == rank) {
      ++next;
    } else {
      missing.push_back(rank);
    }
  }
  return missing;
}

/// The rank that arrives last waits for nobody, so its call is the shortest. Null where the trace
/// of no other rank in the first rank's group is there.
std::optional<std::size_t> last_to_arrive(const Readings& ranks, std::size_t step, std::size_t i) {
  const auto call = [&](std::size_t rank) -> auto& {
    return ranks[rank].steps[step].collectives[i];
  };
  std::optional<std::size_t> last;
  for (std::size_t rank = 1; rank < ranks.size(); ++rank) {
    if (call(rank).facts.group != call(0).facts.group) continue;
    if (!last) last = 0;
    if (call(rank).running.ms() < call(*last).running.ms()) last = rank;
  }
  return last;
}

void add_collectives(const Readings& ranks, bool paired, TracedJob& job) {
  std::map<std::string, TracedCollective> kinds;
  const std::vector<TracedStep>& steps = ranks[0].steps;
  const double once = 1 / static_cast<double>(steps.size());
  const auto add = [&](Figure& sum, Figure value) {
    if (value) sum = sum.value_or(0) + *value * once;
  };
  for (std::size_t step = 0; step < steps.size(); ++step) {
    for (std::size_t i = 0; i < steps[step].collectives.size(); ++i) {
      const CollectiveCall& call = steps[step].collectives[i];
      TracedCollective& kind = kinds[call.facts.name];
      kind.name = call.facts.name;
      kind.calls += once;
      kind.ms += call.running.ms() * once;
      add(kind.elements, call.facts.elements);
      add(kind.bytes, call.facts.bytes);
      const auto last = paired ? last_to_arrive(ranks, step, i) : std::nullopt;
      if (!last) continue;
      add(kind.transfer_ms, ranks[*last].steps[step].collectives[i].running.ms());
      ++job.matched_collectives;
      for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        auto& count = job.ranks[rank].arrived_last;
        count = count.value_or(0) + (rank == *last ? 1 : 0);
      }
    }
  }
  for (auto& entry : kinds) job.collectives.push_back(std::move(entry.second));
  std::ranges::stable_sort(job.collectives, std::greater(), &TracedCollective::ms);
}

void add_rank(const RankReading& rank, Result& result, TracedJob& job) {
  const TraceOrigin& origin = rank.origin;
  std::string device = rank.misses_gpu ? "cuda" : "cpu";
  if (origin.device) device = fmt::format("cuda:{}", *origin.device);
  result.ranks.push_back({.rank = *origin.rank,
                          .device = device,
                          .gpu = origin.gpu,
                          .host_clock_step_ms = mean_per_step(rank, &TracedStep::host_ms)});
  TracedRank& traced = job.ranks.emplace_back(rank.totals);
  traced.rank = *origin.rank;
  traced.loader_host_ms = mean_per_step(rank, &TracedStep::loader_host_ms);
  traced.host_wait_ms = mean_per_step(rank, &TracedStep::host_wait_ms);
  if (!origin.device) add_caveat(result, rank.misses_gpu ? "gpu_not_traced" : "cpu");
}

void add_ledgers(const Readings& ranks, bool paired, StoredResult& stored) {
  Tally tally;
  for (std::size_t step = 0; step < ranks[0].steps.size(); ++step) {
    const StepLedger ledger = ledger_of_step(ranks, step, paired);
    if (!ledger.buckets.empty()) {
      stored.result.allreduce = {.transport = ranks[0].origin.device ? "the GPUs" : "the host"};
    }
    for (StepRow& row : tally.add(ledger)) {
      const RankReading& rank = ranks[static_cast<std::size_t>(row.rank)];
      row.rank = *rank.origin.rank;
      row.host_wait_ms = rank.steps[step].host_wait_ms;
      stored.steps.push_back(row);
    }
  }
  tally.fill(stored.result);
}

void warn_of_limits(const Readings& ranks, bool paired, const TracedJob& job, Result& result) {
  const Summary& summary = *result.summary;
  const auto warn = [&](const char* text) { result.warnings.emplace_back(text); };
  if (!job.missing_ranks.empty()) add_caveat(result, "missing_ranks");
  if (ranks.size() == 1 && !job.collectives.empty() && summary.world_size != 1) {
    warn(
        "One rank's trace cannot tell transfer from waiting for another rank. Its exposed "
        "communication holds both.");
  }
  if (!paired) {
    warn(
        "The ranks ran different collectives, as in pipeline parallelism, so transfer cannot be "
        "told from waiting. Each rank's exposed communication holds both.");
  }
  if (job.collectives.empty() && !result.allreduce && summary.world_size > 1) {
    warn("The traces hold no collective, so any communication and waiting lie in the other parts.");
  }
  const RankResult& first = result.ranks.front();
  if (const Figure host_ms = first.host_clock_step_ms;
      host_ms && std::abs(*host_ms - *first.step_ms.mean) > kClocksDifferShare * *host_ms) {
    result.warnings.push_back(fmt::format(
        "A step takes {:.1f} ms on the GPU, which the ledger shows, but {:.1f} ms on the host. The "
        "host's lead over the GPU changed during the trace, or the trace is incomplete.",
        *first.step_ms.mean, *host_ms));
  }
  if (summary.steps == 1) warn("One step proves little: the next may differ. Trace five or more.");
  if (!summary.data_wait_ms.mean) {
    warn(
        "The training thread never called a DataLoader, so the wait for data was not measured. "
        "Any such wait lies in the other parts.");
  }
  if (!summary.global_batch) {
    warn(
        "A trace does not state the batch size: pass --global-batch, the samples of one step over "
        "all ranks, to get a rate.");
  }
}

}  // namespace

StoredResult make_trace_result(Readings ranks, const ImportOptions& options, std::int64_t files) {
  std::set<std::string> warnings;
  const bool paired = align_steps(ranks, warnings);
  StoredResult stored{
      .result = {.status = Status::complete, .source = Source::imported, .producer = "trace"}};
  Result& result = stored.result;
  const std::optional<int> world_size = settle_world_size(ranks, options, warnings);
  result.summary = {
      .world_size = world_size, .global_batch = options.global_batch, .unit = "samples"};
  TracedJob job{.files = files,
                .steps_from = ranks[0].steps_from,
                .missing_ranks = find_missing_ranks(ranks, world_size)};
  add_caveat(result, "profiled");
  for (RankReading& rank : ranks) {
    add_rank(rank, result, job);
    warnings.merge(rank.warnings);
  }
  add_collectives(ranks, paired, job);
  add_ledgers(ranks, paired, stored);
  warn_of_limits(ranks, paired, job, result);
  result.warnings.insert(result.warnings.end(), warnings.begin(), warnings.end());
  if (const auto profile = profile_of(ranks)) result.profile = std::make_shared<Profile>(*profile);
  result.traced = std::make_shared<TracedJob>(std::move(job));
  result.findings = find_causes(result);
  return stored;
}

}  // namespace ddpbench
