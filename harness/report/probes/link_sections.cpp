#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/document/plots.hpp"
#include "report/document/wording.hpp"
#include "report/probes/probe_parts.hpp"
#include "report/run/imported_text.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

// A pair or a copy is slow below this share of the fastest.
constexpr double kSlowShare = 0.6;
constexpr std::size_t kMostMatrixRanks = 64;

std::string name_of_pair(const PairLink& pair) {
  return fmt::format("{}-{}", pair.ranks[0], pair.ranks[1]);
}

double fastest_pair(const CollectiveSweep& sweep) {
  double fastest = 0;
  for (const PairLink& pair : sweep.pairs) fastest = std::max(fastest, pair.bus_gb_per_s);
  return fastest;
}

std::string describe_pairs(const CollectiveSweep& sweep) {
  const double fastest = fastest_pair(sweep);
  double slowest = fastest;
  std::vector<std::string> slow;
  std::map<int, std::size_t> slow_links;
  for (const PairLink& pair : sweep.pairs) {
    slowest = std::min(slowest, pair.bus_gb_per_s);
    if (pair.bus_gb_per_s >= kSlowShare * fastest) continue;
    slow.push_back(name_of_pair(pair));
    for (const int rank : pair.ranks) ++slow_links[rank];
  }
  if (slow.empty()) {
    return fmt::format("No pair stands out: they reach {} to {} GB/s.", bandwidth_figure(slowest),
                       bandwidth_figure(fastest));
  }
  std::string hint = "Compare them with the layout that `nvidia-smi topo -m` shows.";
  for (const auto& [rank, count] : slow_links) {
    if (count == slow.size() && count > 1) hint = fmt::format("Rank {} is in all of them.", rank);
  }
  return fmt::format("Slow pairs: {}, down to {} GB/s where the fastest pair reaches {}. {}",
                     listed(slow), bandwidth_figure(slowest), bandwidth_figure(fastest), hint);
}

std::string describe_copies(const std::vector<HostCopy>& copies) {
  const auto [slowest, fastest] = std::minmax_element(
      copies.begin(), copies.end(),
      [](const HostCopy& a, const HostCopy& b) { return a.alone_gb_per_s < b.alone_gb_per_s; });
  if (slowest->alone_gb_per_s >= kSlowShare * fastest->alone_gb_per_s) {
    return fmt::format("Copies from the host reach {} GB/s{}.",
                       bandwidth_figure(slowest->alone_gb_per_s),
                       copies.size() > 1 ? " or more on every GPU" : "");
  }
  return fmt::format(
      "Copies from the host reach only {} GB/s on rank {}, against {} on rank {}: check its PCIe "
      "link with `ddpbench machine`.",
      bandwidth_figure(slowest->alone_gb_per_s), slowest->rank,
      bandwidth_figure(fastest->alone_gb_per_s), fastest->rank);
}

double total_ms(const std::vector<CollectiveRow>& rows) {
  double sum = 0;
  for (const CollectiveRow& row : rows) sum += row.time_us / 1000;
  return sum;
}

Table size_table(const CollectiveSweep& sweep, const std::vector<CollectiveRow>& rows) {
  Table table{{{"size"},
               {"time (us)"},
               {"algorithm bandwidth (GB/s)"},
               {"bus bandwidth (GB/s)"},
               {"iterations"}}};
  for (const CollectiveRow& row : rows) {
    // On one rank no byte moves.
    const bool moves = sweep.ranks != 1;
    table.add({message_size(row.bytes), number(row.time_us),
               moves ? bandwidth_figure(row.algorithm_gb_per_s) : kUnknown,
               moves ? bandwidth_figure(row.bus_gb_per_s) : kUnknown, whole(row.iterations)});
  }
  return table;
}

Chart size_chart(const CollectiveSweep& sweep) {
  if (sweep.ranks == 1) return {};
  Line line{{sweep.operation.value_or("collective"), series_colour(0)}};
  for (const CollectiveRow& row : sweep.rows) {
    if (row.bytes <= 0) continue;
    const std::string size = message_size(row.bytes);
    line.points.push_back({static_cast<double>(row.bytes), size, row.bus_gb_per_s,
                           fmt::format("{}: {} GB/s, {}", size, bandwidth_figure(row.bus_gb_per_s),
                                       quantity(row.time_us, "us"))});
  }
  return {"Higher is faster.", draw(LinePlot{"message size", "bus bandwidth (GB/s)", {line}})};
}

Facts size_facts(const Result& result) {
  const CollectiveSweep& sweep = result.collectives.value();
  Facts facts;
  facts.add("Transport", sweep.transport.value_or(""));
  facts.add("Network", sweep.network.value_or(""));
  facts.add("Paths between ranks", join(sweep.paths, ", "));
  if (const auto version = result.software.find("nccl"); version != result.software.end()) {
    facts.add("NCCL version", version->second.value_or(""));
  }
  std::set<std::string> settings;
  for (const HostInfo& host : result.machine.hosts) {
    for (const auto& [name, value] : host.nccl_settings) settings.insert(name + "=" + value);
  }
  facts.add("NCCL settings", join({settings.begin(), settings.end()}, " "));
  if (sweep.sums_correct) facts.add("Sums", *sweep.sums_correct ? "correct" : "WRONG");
  if (const auto& gather = sweep.sync_bn_all_gather) {
    facts.add("SyncBatchNorm",
              fmt::format("its largest all-gather, {} in all, takes {}",
                          message_size(gather->bytes), quantity(gather->time_us, "us")));
  }
  return facts;
}

/// The pairs, found by their ranks in either order.
class PairMatrix {
 public:
  explicit PairMatrix(const CollectiveSweep& sweep) : fastest_(fastest_pair(sweep)) {
    for (const PairLink& pair : sweep.pairs) {
      ranks_.insert(pair.ranks.begin(), pair.ranks.end());
      pairs_[pair.ranks] = pairs_[{pair.ranks[1], pair.ranks[0]}] = &pair;
    }
    if (ranks_.size() > kMostMatrixRanks) ranks_.clear();
  }

  Table table(std::string (*cell)(const PairLink&)) const {
    Table table{{{"rank"}}};
    for (const int rank : ranks_) table.columns.push_back({std::to_string(rank)});
    for (const int row : ranks_) {
      std::vector<std::string> cells = {std::to_string(row)};
      for (const int column : ranks_) {
        const auto found = pairs_.find({row, column});
        cells.push_back(found == pairs_.end() ? kUnknown : cell(*found->second));
      }
      table.add(std::move(cells));
    }
    return table;
  }

  Chart chart() const {
    if (ranks_.size() < 3) return {};
    constexpr double kMargin = 40;
    const double side =
        std::min(56.0, (Svg::kWidth - kMargin) / static_cast<double>(ranks_.size()));
    const auto at = [&](int rank) {
      return kMargin + side * static_cast<double>(std::distance(ranks_.begin(), ranks_.find(rank)));
    };
    Svg svg;
    for (const int rank : ranks_) {
      svg.text({at(rank) + side / 2, kMargin - 12}, std::to_string(rank), "soft middle");
      svg.text({kMargin - 10, at(rank) + side / 2}, std::to_string(rank), "soft end");
    }
    for (const auto& [ranks, pair] : pairs_) {
      const Point corner{at(ranks[1]), at(ranks[0])};
      const std::string figure = bandwidth_figure(pair->bus_gb_per_s);
      svg.box(corner, {side - 2, side - 2},
              pair->bus_gb_per_s < kSlowShare * fastest_ ? "#f3b95f" : "#cfe6f5",
              fmt::format("{}: {} GB/s", name_of_pair(*pair), figure));
      if (side >= 48) svg.text({corner.x + side / 2, corner.y + side / 2}, figure, "middle");
    }
    return {fmt::format("GB/s from rank to rank. Orange pairs are under {} of the fastest.",
                        percent(kSlowShare)),
            svg.finish(at(*ranks_.rbegin()) + side, "Bandwidth between pairs of ranks")};
  }

 private:
  double fastest_;
  std::set<int> ranks_;
  std::map<std::array<int, 2>, const PairLink*> pairs_;
};

Table copy_table(const Result& result) {
  Table table{
      {{"rank"}, text_column("device"), {"size"}, {"alone (GB/s)"}, {"all at once (GB/s)"}}};
  for (const HostCopy& copy : result.collectives.value().host_to_device) {
    const auto place = static_cast<std::size_t>(copy.rank);
    const RankResult rank = place < result.ranks.size() ? result.ranks[place] : RankResult{};
    table.add({std::to_string(copy.rank), rank.host + " " + rank.device, message_size(copy.bytes),
               bandwidth_figure(copy.alone_gb_per_s), bandwidth_figure(copy.together_gb_per_s)});
  }
  return table;
}

}  // namespace

std::vector<std::string> link_conclusions(const CollectiveSweep& sweep) {
  std::vector<std::string> all;
  if (sweep.sums_correct == false) all.emplace_back("The all-reduce gave wrong sums.");
  all.push_back(sweep.ranks == 1 ? "One rank has no link to another, so none was measured."
                                 : describe_collectives(sweep));
  if (sweep.ranks != 1 && !sweep.buckets.empty()) {
    all.push_back(fmt::format(
        "Sending the workload's {} takes {} a step, of which backward may hide some.",
        counted(sweep.buckets.size(), "gradient bucket"), quantity(total_ms(sweep.buckets), "ms")));
  }
  if (sweep.pairs.size() > 1) all.push_back(describe_pairs(sweep));
  if (!sweep.host_to_device.empty()) all.push_back(describe_copies(sweep.host_to_device));
  return all;
}

std::vector<ProbeSection> link_sections(const Result& result) {
  const CollectiveSweep& sweep = result.collectives.value();
  std::vector<ProbeSection> all = {
      {"Collectives by message size",
       {size_chart(sweep), size_table(sweep, sweep.rows), size_facts(result)}}};
  if (!sweep.pairs.empty()) {
    const PairMatrix matrix(sweep);
    all.push_back({"Bus bandwidth between pairs, in GB/s at " + message_size(sweep.pairs[0].bytes),
                   {matrix.chart(), matrix.table([](const PairLink& pair) {
                      return bandwidth_figure(pair.bus_gb_per_s);
                    })}});
  }
  return all;
}

std::vector<ProbeSection> link_details(const Result& result) {
  const CollectiveSweep& sweep = result.collectives.value();
  const auto workload = result.config.find("workload");
  std::vector<ProbeSection> all = {
      {"Gradient buckets of " +
           (workload == result.config.end() ? "the workload" : to_text(workload->second)),
       {size_table(sweep, sweep.buckets)}}};
  if (!sweep.pairs.empty()) {
    all.push_back(
        {"Time of the smallest all-reduce between pairs, in us",
         {PairMatrix(sweep).table([](const PairLink& pair) { return number(pair.latency_us); })}});
  }
  all.push_back({"Copies from pinned memory to the GPU", {copy_table(result)}});
  return all;
}

}  // namespace ddpbench
