#include "report/compare/cause_sentences.hpp"

#include <fmt/core.h>

#include <map>

#include "analysis/compare/median_run.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/findings/run_facts.hpp"
#include "report/compare/verdicts.hpp"
#include "report/document/wording.hpp"
#include "report/run/diagnosis_blocks.hpp"
#include "report/run/finding_blocks.hpp"
#include "report/run/run_blocks.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostFindings = 3;

using Lines = std::vector<std::string>;

std::string stalls_and_cause(const std::string& subject, const Stalls& stalls, const Result& run) {
  const Cause& cause = *stalls.cause;
  std::string text = describe_stalls(subject, stalls, run);
  if (text.ends_with('.')) text.pop_back();
  if (cause.in_prose.empty()) return fmt::format("{}; the cause is {}.", text, cause.name);
  return fmt::format("{}; the cause is {}{}.", text, stalls.proven ? "" : "most likely ",
                     cause.in_prose);
}

struct StalledSide {
  const Side* side = nullptr;
  const Case* worst = nullptr;
  Stalls stalls;
  std::size_t cases = 0;
};

StalledSide stalls_on(const Side& side) {
  StalledSide found{&side};
  for (const Case& group : side.cases) {
    const auto stalls = stalls_of(group);
    if (!stalls) continue;
    if (++found.cases > 1 && stalls->lost_share <= found.stalls.lost_share) continue;
    found.worst = &group;
    found.stalls = *stalls;
  }
  return found;
}

/// A log with only time stamps cannot.
bool could_show_stalls(const Result& run) {
  return !has_caveat(run, "no_data_time") || (run.imported && run.imported->printed);
}

/// The worst machine in full, and the others by name.
void add_stalls(Lines& lines, const Report& report) {
  std::multimap<double, StalledSide, std::greater<>> stalled;
  Lines clean;
  for (const Side& side : report.sides) {
    const StalledSide found = stalls_on(side);
    if (found.cases > 0) {
      stalled.emplace(found.stalls.lost_share, found);
    } else if (const Case* best = fastest_case(side);
               best != nullptr && could_show_stalls(best->first())) {
      clean.push_back(side.name);
    }
  }
  if (stalled.empty()) return;
  const StalledSide worst = stalled.extract(stalled.begin()).mapped();
  const std::string subject = named(*worst.side, *worst.worst);
  lines.push_back(stalls_and_cause(
      worst.cases > 1
          ? fmt::format("{}, the worst of its {} cases that stall,", subject, worst.cases)
          : subject,
      worst.stalls, worst.worst->first()));
  Lines others;
  for (const auto& [share, found] : stalled) {
    others.push_back(fmt::format("{} ({}{})", found.side->name,
                                 found.side->cases.size() > 1 ? "up to " : "", percent(share)));
  }
  if (!others.empty())
    lines.push_back(fmt::format("Stalls also take time on {}.", listed(others, 10)));
  if (!clean.empty())
    lines.push_back(fmt::format("No such stalls were found on {}.", listed(clean, 10)));
}

/// Whether a finding is more than advice on a setting, and not known to be slight.
bool is_fault(const Finding& finding, const Result& run) {
  return !cause_of(finding).advice && !is_minor(finding, run);
}

/// The share of the step, and the sentence. Stalls have a sentence of their own.
std::optional<std::pair<double, std::string>> costliest_fault(const Side& side) {
  std::optional<std::pair<double, std::string>> costliest;
  const char* apart = stalls_on(side).cases > 0 ? "Apart from stalls, the" : "The";
  for (const Case& group : side.cases) {
    const Result* run = median_run(group);
    if (run == nullptr || step_ms_of(*run) <= 0) continue;
    const auto stalls = find_stalls(*run);
    for (const Finding& finding : findings_of(*run)) {
      if (!is_fault(finding, *run) || (stalls && has_cause(finding, *stalls->cause))) continue;
      const double share = finding.cost_ms.value_or(0) / step_ms_of(*run);
      if (costliest && share <= costliest->first) continue;
      costliest.emplace(share, fmt::format("{} costliest finding on {} is {}.", apart,
                                           named(side, group), describe_finding(finding, *run)));
    }
  }
  return costliest;
}

/// The worst machines in full, and the others by name.
void add_costliest_findings(Lines& lines, const Report& report) {
  std::multimap<double, std::pair<const Side*, std::string>, std::greater<>> faults;
  for (const Side& side : report.sides) {
    if (const auto fault = costliest_fault(side))
      faults.emplace(fault->first, std::pair{&side, fault->second});
  }
  Lines others;
  std::size_t count = 0;
  for (const auto& [share, fault] : faults) {
    if (++count <= kMostFindings) {
      lines.push_back(fault.second);
    } else {
      others.push_back(fault.first->name);
    }
  }
  if (!others.empty()) lines.push_back("See also the findings on " + listed(others, 10) + ".");
}

/// Of a single result, unless the sentence on stalls says the same.
void add_first_finding(Lines& lines, const Report& report) {
  const Result& run = *report.stored.begin()->first;
  const Lines diagnosed = diagnosis_conclusions(run);
  lines.insert(lines.end(), diagnosed.begin(), diagnosed.end());
  const std::vector<Finding> findings = findings_of(run);
  if (run.diagnosis || findings.empty()) return;
  const auto stalls = find_stalls(run);
  if (stalls && has_cause(findings.front(), *stalls->cause)) return add_stalls(lines, report);
  lines.push_back(fmt::format("The first finding is {}.", describe_finding(findings.front(), run)));
}

}  // namespace

std::vector<std::string> cause_sentences(const Report& report) {
  Lines lines;
  if (report.stored.size() == 1) {
    add_first_finding(lines, report);
  } else {
    add_stalls(lines, report);
    add_costliest_findings(lines, report);
  }
  return lines;
}

}  // namespace ddpbench
