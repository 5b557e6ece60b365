#include "report/compare/pooling_sentences.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/fleet/fleet.hpp"
#include "analysis/trend/series.hpp"
#include "report/document/wording.hpp"

namespace ddpbench {
namespace {

std::string pooled_hosts_sentence(const Side& side) {
  std::size_t most = 0;
  std::set<std::string> bad;
  for (const Case& group : side.cases) {
    std::set<std::string> places;
    for (const Result* run : group.runs) places.insert(host_names_of(*run));
    if (places.size() < 2) continue;
    const FleetVerdict verdict = judge_fleet(group.runs, {});
    most = std::max(most, verdict.hosts.size());
    for (const HostVerdict& host : verdict.hosts) {
      if (host.status == HostStatus::bad) bad.insert(host.name);
    }
  }
  if (most == 0) return "";
  const std::string pooled =
      fmt::format("The rate of {} pools runs from {} hosts.", side.name, most);
  if (most < kSmallestFleet) return pooled + " Give each host its own label to see them apart.";
  if (bad.empty()) return pooled + " `ddpbench fleet` judges each of them.";
  return fmt::format("{} {} {} slow or unlike the others: `ddpbench fleet` says why.", pooled,
                     listed({bad.begin(), bad.end()}), bad.size() == 1 ? "is" : "are");
}

std::string pooled_days_sentence(const Side& side) {
  constexpr std::int64_t kDay = 86400;
  std::int64_t days = 0;
  for (const Case& group : side.cases) {
    std::set<std::int64_t> times;
    for (const Result* run : group.runs) {
      if (const auto time = start_time_of(*run)) times.insert(*time);
    }
    if (!times.empty()) days = std::max(days, (*times.rbegin() - *times.begin()) / kDay + 1);
  }
  if (days < 3) return "";
  return fmt::format(
      "The rate of {} pools runs from {} days. `ddpbench trend` shows whether it changed.",
      side.name, days);
}

std::string copies_sentence(const Side& side) {
  std::size_t copies = 0;
  for (const Case& group : side.cases) copies += group.copies;
  if (copies == 0) return "";
  return fmt::format("{} of {} {} left out, because a copy of another result is no repeat.",
                     counted(copies, "result"), side.name, copies == 1 ? "is" : "are");
}

}  // namespace

std::vector<std::string> pooling_sentences(const Report& report) {
  std::vector<std::string> lines;
  for (const Side& side : report.sides) {
    for (const auto sentence : {pooled_hosts_sentence, pooled_days_sentence, copies_sentence})
      lines.push_back(sentence(side));
  }
  std::erase(lines, "");
  return lines;
}

}  // namespace ddpbench
