#include "report/run/rank_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "analysis/findings/run_facts.hpp"
#include "ledger/statistics.hpp"
#include "report/document/wording.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostRanks = 16;

using Read = std::function<Figure(const RankResult&)>;
using Ranks = std::vector<const RankResult*>;

struct RankColumn {
  std::string title;
  Read read;
  int decimals = 0;
};

Read part_of(Part part) {
  return [part](const RankResult& rank) { return rank.ledger_ms[part]; };
}

Read time_of(Figure StepTimes::*member) {
  return [member](const RankResult& rank) { return rank.step_ms.*member; };
}

Read sampled(std::optional<Range> Telemetry::*range, double Range::*member) {
  return [=](const RankResult& rank) -> Figure {
    if (!rank.telemetry) return std::nullopt;
    const auto& values = (*rank.telemetry).*range;
    return values ? Figure((*values).*member) : std::nullopt;
  };
}

template <class Number>
Read sampled(std::optional<Number> Telemetry::*member) {
  return [member](const RankResult& rank) -> Figure {
    return rank.telemetry ? Figure((*rank.telemetry).*member) : std::nullopt;
  };
}

/// The first rank, and the two highest in each part where one rank can hold up the others.
Ranks shown_ranks(const Result& result) {
  Ranks ranks;
  for (const RankResult& rank : result.ranks) ranks.push_back(&rank);
  if (ranks.size() <= kMostRanks) return ranks;
  std::set<const RankResult*> chosen = {ranks.front()};
  for (const Part part : {Part::data_wait, Part::forward, Part::backward, Part::other}) {
    std::stable_sort(ranks.begin(), ranks.end(), [&](const RankResult* a, const RankResult* b) {
      return a->ledger_ms[part] > b->ledger_ms[part];
    });
    chosen.insert(ranks.begin(), ranks.begin() + 2);
  }
  return {chosen.begin(), chosen.end()};
}

void add_spread(Table& table, const Result& result, const std::vector<RankColumn>& columns) {
  for (const auto& [name, share] : {std::pair{"lowest", 0.0}, {"median", 0.5}, {"highest", 1.0}}) {
    std::vector<std::string> cells = {name, ""};
    for (const RankColumn& column : columns) {
      std::vector<double> values;
      for (const RankResult& rank : result.ranks) {
        if (const Figure value = column.read(rank)) values.push_back(*value);
      }
      std::sort(values.begin(), values.end());
      cells.push_back(values.empty() ? kUnknown
                                     : fixed(percentile(values, share), column.decimals));
    }
    table.add(cells);
  }
}

void add_table(Document& document, const Result& result, const std::string& title,
               const std::vector<RankColumn>& columns, bool with_device = false) {
  Table table{{text_column("rank"), text_column("device")}};
  for (const RankColumn& column : columns) table.columns.push_back({column.title});
  const Ranks ranks = shown_ranks(result);
  const bool several_hosts =
      std::any_of(result.ranks.begin(), result.ranks.end(),
                  [&](const RankResult& rank) { return rank.host != result.ranks.front().host; });
  for (const RankResult* rank : ranks) {
    const std::string device = (several_hosts ? rank->host + " " : "") + rank->device;
    std::vector<std::string> cells = {std::to_string(rank->rank), with_device ? device : ""};
    for (const RankColumn& column : columns)
      cells.push_back(fixed(column.read(*rank), column.decimals));
    table.add(cells);
  }
  if (ranks.size() < result.ranks.size()) add_spread(table, result, columns);
  table.drop_unknown_columns();
  if (table.columns.empty() || !table.columns.back().numeric) return;
  document.add(Heading{title, 3});
  document.add(std::move(table));
}

}  // namespace

std::string part_title(std::size_t part) {
  if (part == static_cast<std::size_t>(Part::sync_bn)) return "SyncBN";
  if (part == static_cast<std::size_t>(Part::allreduce_exposed)) return "exposed all-reduce";
  std::string title(kPartNames.at(part));
  std::replace(title.begin(), title.end(), '_', ' ');
  return title;
}

void add_ledger_table(Document& document, const Result& result) {
  std::vector<RankColumn> parts;
  for (std::size_t i = 0; i < kPartCount; ++i) {
    parts.push_back({part_title(i), part_of(static_cast<Part>(i)), 2});
  }
  add_table(document, result, "Ledger (mean ms per step)", parts);
  if (result.ranks.size() <= kMostRanks || !has_ledger(result)) return;
  document.add(Paragraph{fmt::format(
      "Of {} ranks, each table shows the first, and those highest in data wait, forward, "
      "backward or other. The last three rows cover all ranks, and result.json lists each.",
      result.ranks.size())});
}

void add_rank_tables(Document& document, const Result& result) {
  add_table(document, result, "Step time and peak memory",
            {{"mean (ms)", time_of(&StepTimes::mean), 2},
             {"p50 (ms)", time_of(&StepTimes::p50), 2},
             {"p95 (ms)", time_of(&StepTimes::p95), 2},
             {"p99 (ms)", time_of(&StepTimes::p99), 2},
             {"max (ms)", time_of(&StepTimes::max), 2},
             {"GPU allocated (MiB)", &RankResult::peak_allocated_mib, 0},
             {"GPU reserved (MiB)", &RankResult::peak_reserved_mib, 0},
             {"host memory (MiB)", &RankResult::peak_host_mib, 0}},
            true);
  add_table(document, result, "Telemetry during the measured steps",
            {{"SM clock (MHz)", sampled(&Telemetry::sm_clock_mhz, &Range::mean), 0},
             {"lowest SM clock (MHz)", sampled(&Telemetry::sm_clock_mhz, &Range::min), 0},
             {"memory clock (MHz)", sampled(&Telemetry::memory_clock_mhz, &Range::mean), 0},
             {"power (W)", sampled(&Telemetry::power_w, &Range::mean), 0},
             {"highest power (W)", sampled(&Telemetry::power_w, &Range::max), 0},
             {"hottest (C)", sampled(&Telemetry::temperature_c, &Range::max), 0},
             {"PCIe generation", sampled(&Telemetry::pcie_generation), 0},
             {"PCIe lanes", sampled(&Telemetry::pcie_width), 0},
             {"CPU use (cores)", sampled(&Telemetry::cpu_cores_used), 1}});
}

}  // namespace ddpbench
