#include <fmt/core.h>

#include <algorithm>

#include "report/document/wording.hpp"
#include "report/sections/section.hpp"
#include "results/schema/traced.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostTracedRows = 32;

Facts trace_facts(const Result& result) {
  const TracedJob& job = *result.traced;
  std::vector<int> held;
  held.reserve(job.ranks.size());
  for (const TracedRank& rank : job.ranks) held.push_back(rank.rank);
  Facts facts;
  facts.add("Ranks", fmt::format("{}, from {}", ranges_of(held),
                                 counted(static_cast<std::size_t>(job.files), "file")));
  facts.add("Missing ranks", ranges_of(job.missing_ranks));
  facts.add("Steps marked by", job.steps_from);
  const auto last = std::ranges::max_element(job.ranks, {}, &TracedRank::arrived_last);
  if (last != job.ranks.end() && last->arrived_last) {
    facts.add("Most often late",
              fmt::format("rank {} arrived last at {} of {} collectives", last->rank,
                          whole(last->arrived_last), whole(job.matched_collectives)));
  }
  return facts;
}

/// The ranks whose GPU waited longest for the host, if there are too many to show.
std::vector<TracedRank> shown_traced_ranks(const TracedJob& job) {
  std::vector<TracedRank> ranks = job.ranks;
  std::ranges::stable_sort(ranks, std::greater(), &TracedRank::host_wait_ms);
  ranks.resize(std::min(ranks.size(), kMostTracedRows));
  std::ranges::sort(ranks, {}, &TracedRank::rank);
  return ranks;
}

Blocks host_blocks_of_traces(const Result& result) {
  Table table{{text_column("rank"),
               {"step on the host"},
               {"host in the loader"},
               {"GPU idle behind the host"}}};
  for (const TracedRank& rank : shown_traced_ranks(*result.traced)) {
    const auto own = std::ranges::find(result.ranks, rank.rank, &RankResult::rank);
    if (own == result.ranks.end() || !rank.host_wait_ms) continue;
    table.add({std::to_string(rank.rank), fixed(own->host_clock_step_ms, 2),
               fixed(rank.loader_host_ms, 2), fixed(rank.host_wait_ms, 2)});
  }
  return {Paragraph{"The GPU may work while the host is in the loader, so the ledger's data wait "
                    "can be shorter. Time in which the GPU waits for a launch lies within the "
                    "ledger's forward, backward, optimizer and other."},
          table};
}

Table gpu_table_of_traces(const TracedJob& job) {
  Table table{{text_column("rank"), {"span"}, {"idle"}, {"idle share"}, {"compute"}, {"NCCL"}}};
  for (const TracedRank& rank : shown_traced_ranks(job)) {
    if (rank.span_ms <= 0) continue;
    table.add({std::to_string(rank.rank), fixed(rank.span_ms, 2), fixed(rank.idle_ms, 2),
               percent(rank.idle_ms.value_or(0) / rank.span_ms.value_or(1)),
               fixed(rank.compute_ms, 2), fixed(rank.communication_ms, 2)});
  }
  return table;
}

Blocks collective_blocks_of_traces(const TracedJob& job) {
  Table table{{text_column("collective"), {"calls"}, {"MiB"}, {"in all (ms)"}, {"transfer (ms)"}}};
  for (const TracedCollective& kind : job.collectives) {
    table.add({kind.name, number(kind.calls),
               kind.bytes ? number(*kind.bytes / (1024 * 1024)) : kUnknown, number(kind.ms),
               number(kind.transfer_ms)});
  }
  return {Paragraph{"On the first rank, and including what compute hides. A call also lasts while "
                    "it waits for other ranks, so its transfer is its shortest time on any rank."},
          table};
}

Blocks trace_blocks(const Result& result) {
  const TracedJob& job = *result.traced;
  Document document;
  document.add_section({"The traces"}, {trace_facts(result)});
  if (job.ranks.size() > kMostTracedRows) {
    document.add(Paragraph{fmt::format(
        "The tables show the {} ranks whose GPU waited longest for the host. result.json has all.",
        kMostTracedRows)});
  }
  document.add_section({"The host (mean ms per step)"}, host_blocks_of_traces(result));
  document.add_section({"The GPU over the whole trace (ms)"}, {gpu_table_of_traces(job)});
  document.add_section({"Collectives per step"}, collective_blocks_of_traces(job));
  return document.blocks;
}

}  // namespace

const ResultSection kTracesSection = {
    .applies = [](const Result& result) { return result.traced != nullptr; },
    .blocks = trace_blocks};

}  // namespace ddpbench
