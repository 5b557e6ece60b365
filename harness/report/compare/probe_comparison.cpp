#include "report/compare/probe_comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "report/compare/verdicts.hpp"
#include "report/document/wording.hpp"
#include "report/run/imported_text.hpp"

namespace ddpbench {
namespace {

std::string describe_probe_ratio(const Comparison& comparison, const Pair& pair,
                                 const ProbeRatios& ratios) {
  const std::string other = named(*comparison.other, *pair.other);
  const std::string baseline = named(*comparison.baseline, *pair.baseline);
  if (ratios.rows.empty())
    return fmt::format("{} has no ratio to {}: {}.", other, baseline, ratios.obstacle);
  const ProbeRatio& main = ratios.headline;
  const char* relation = main.ratio > 1 ? "faster than" : "slower than";
  if (std::abs(main.ratio - 1) < 0.02) relation = "about as fast as";
  std::string text =
      ratios.is_link
          ? fmt::format("The link of {} is {} that of {}: {} against {} GB/s at {}, a ratio of {}.",
                        other, relation, baseline, bandwidth_figure(main.other),
                        bandwidth_figure(main.baseline), message_size(main.at), times(main.ratio))
          : fmt::format(
                "The loader of {} is {} that of {}: at best {} against {} images/s, a ratio of {}.",
                other, relation, baseline, number(main.other), number(main.baseline),
                times(main.ratio));
  if (ratios.rows.size() > 1) {
    const auto [lowest, highest] = std::ranges::minmax(ratios.rows, {}, &ProbeRatio::ratio);
    text += fmt::format(" Over all {} it is between {} and {}.",
                        ratios.is_link ? "sizes" : "worker counts", times(lowest.ratio),
                        times(highest.ratio));
  }
  return ratios.unlike.empty() ? text
                               : text + " The tests differ in " + listed(ratios.unlike) + ".";
}

Table probe_ratio_table(const ProbeRatios& ratios) {
  const std::string figure = ratios.is_link ? "bus bandwidth (GB/s)" : "images/s";
  Table table{{{ratios.is_link ? "size" : "workers per rank"},
               {"baseline " + figure},
               {figure},
               {"ratio"}}};
  const auto cell = [&](double value) {
    return ratios.is_link ? bandwidth_figure(value) : number(value);
  };
  for (const ProbeRatio& row : ratios.rows) {
    table.add({ratios.is_link ? message_size(row.at) : whole(row.at), cell(row.baseline),
               cell(row.other), times(row.ratio)});
  }
  return table;
}

std::string name_of_hosts(const HostPair& pair) { return pair.hosts[0] + " with " + pair.hosts[1]; }

std::string describe_bad_host(const PairVerdict& verdict, const std::string& host) {
  std::size_t count = 0;
  std::size_t failed = 0;
  double best = 0;
  for (const HostPair& pair : verdict.pairs) {
    if (std::ranges::count(pair.hosts, host) == 0) continue;
    ++count;
    failed += pair.bus_gb_per_s ? 0 : 1;
    best = std::max(best, pair.bus_gb_per_s.value_or(0));
  }
  const std::string slow = fmt::format("reach at most {} GB/s", bandwidth_figure(best));
  return fmt::format("{} is bad: all of its {} pairs {}, while the good pairs reach {} GB/s at {}.",
                     host, count,
                     failed == count ? "failed"
                     : failed > 0    ? "failed or " + slow
                                     : slow,
                     bandwidth_figure(verdict.usual_gb_per_s), message_size(verdict.bytes));
}

}  // namespace

std::vector<std::string> probe_verdicts(const Comparison& comparison) {
  std::vector<std::string> lines;
  for (const Pair& pair : comparison.pairs) {
    if (pair.probe) lines.push_back(describe_probe_ratio(comparison, pair, *pair.probe));
  }
  return lines;
}

Blocks probe_ratio_blocks(const Report& report) {
  Document all;
  for (const Comparison& comparison : report.comparisons) {
    for (const Pair& pair : comparison.pairs) {
      if (!pair.probe) continue;
      all.add_section({fmt::format("{} against {}, by {}", named(*comparison.other, *pair.other),
                                   named(*comparison.baseline, *pair.baseline),
                                   pair.probe->is_link ? "message size" : "worker count")},
                      {Paragraph{"A ratio above 1 is faster than the baseline."},
                       probe_ratio_table(*pair.probe)});
    }
  }
  return all.blocks;
}

PairVerdict host_pairs_of(const Report& report) {
  // The sides of a comparison are different machines or days, and are not judged together.
  if (!report.comparisons.empty()) return {};
  std::vector<const Result*> results;
  for (const Side& side : report.sides) {
    for (const Case& group : side.cases) {
      results.insert(results.end(), group.runs.begin(), group.runs.end());
      results.insert(results.end(), group.unfinished.begin(), group.unfinished.end());
    }
  }
  PairVerdict verdict = judge_host_pairs(results);
  std::set<std::string> hosts;
  for (const HostPair& pair : verdict.pairs) hosts.insert(pair.hosts.begin(), pair.hosts.end());
  return hosts.size() >= 3 ? verdict : PairVerdict{};
}

std::vector<std::string> describe_host_pairs(const PairVerdict& verdict) {
  std::vector<std::string> lines;
  for (const std::string& host : verdict.bad_hosts)
    lines.push_back(describe_bad_host(verdict, host));
  std::vector<std::string> others;
  for (const std::size_t index : verdict.unexplained) {
    const HostPair& pair = verdict.pairs[index];
    others.push_back(
        fmt::format("{} ({})", name_of_hosts(pair),
                    pair.bus_gb_per_s ? bandwidth_figure(pair.bus_gb_per_s) + " GB/s" : "failed"));
  }
  if (!others.empty()) {
    lines.push_back(
        fmt::format("These pairs are slow or failed, but no single host explains them: {}. Test "
                    "their hosts with other partners.",
                    listed(others)));
  }
  if (lines.empty() && !verdict.pairs.empty()) {
    lines.push_back(fmt::format(
        "No pair of hosts stands out: all {} are within a tenth of {} GB/s at {}, or above it.",
        verdict.pairs.size(), bandwidth_figure(verdict.usual_gb_per_s),
        message_size(verdict.bytes)));
  }
  return lines;
}

Table host_pair_table(const PairVerdict& verdict) {
  std::vector<HostPair> pairs = verdict.pairs;
  std::ranges::stable_sort(pairs, {},
                           [](const HostPair& pair) { return pair.bus_gb_per_s.value_or(-1); });
  Table table{{text_column("hosts"),
               {"bus bandwidth at " + message_size(verdict.bytes) + " (GB/s)"},
               text_column("verdict")}};
  for (const HostPair& pair : pairs) {
    table.add({name_of_hosts(pair), bandwidth_figure(pair.bus_gb_per_s),
               !pair.bus_gb_per_s ? "failed"
               : pair.bad         ? "slow"
                                  : "good"},
              pair.bad);
  }
  return table;
}

}  // namespace ddpbench
