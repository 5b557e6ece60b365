#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/compare/cases.hpp"
#include "report/document/wording.hpp"
#include "report/fleet/fleet_report.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Phrases = std::vector<std::string>;
using WorstReadings = std::map<HostCheck, HostReading>;

/// For each check that the host failed, the case in which it did worst.
WorstReadings worst_readings(const FleetVerdict& verdict, const HostVerdict& host) {
  WorstReadings worst;
  for (const HostReading& reading : host.readings) {
    if (!reading.bad) continue;
    HostReading& kept = worst.try_emplace(verdict.norms[reading.norm].check, reading).first->second;
    if (verdict.shortfall(reading) > verdict.shortfall(kept)) kept = reading;
  }
  return worst;
}

/// "at 1,700 MHz and 84 C (median: 1,980 MHz and 60 C)", or nothing.
std::string clock_and_heat(const FleetVerdict& verdict, const WorstReadings& worst) {
  Phrases own;
  Phrases usual;
  for (const auto& [check, reading] : worst) {
    if (check < HostCheck::clock) continue;
    const FleetNorm& norm = verdict.norms[reading.norm];
    own.push_back(fixed(reading.value, 0) + " " + norm.unit);
    usual.push_back(fixed(norm.median, 0) + " " + norm.unit);
  }
  return own.empty() ? "" : fmt::format("at {} (median: {})", listed(own), listed(usual));
}

void add_reading_phrases(Phrases& phrases, const FleetVerdict& verdict, const HostVerdict& host) {
  const WorstReadings worst = worst_readings(verdict, host);
  const std::string state = clock_and_heat(verdict, worst);
  const auto rate = worst.find(HostCheck::rate);
  if (rate != worst.end()) {
    phrases.push_back(fmt::format("is {} slow{}", percent(verdict.shortfall(rate->second)),
                                  state.empty() ? "" : ", " + state));
  } else if (!state.empty()) {
    phrases.push_back("has a GPU " + state);
  }
  for (const auto& [check, reading] : worst) {
    const FleetNorm& norm = verdict.norms[reading.norm];
    const std::string loss = percent(verdict.shortfall(reading));
    if (check == HostCheck::slowest_gpu && !reading.device.empty()) {
      phrases.push_back(fmt::format("has a slow GPU: {} takes {} longer", reading.device, loss));
    } else if (check == HostCheck::slowest_gpu && rate == worst.end()) {
      phrases.push_back(fmt::format("takes {} longer for the work on its GPUs", loss));
    } else if (check == HostCheck::matrix || check == HostCheck::memory) {
      phrases.push_back(fmt::format("has {}: {} reaches {} (median: {})",
                                    check == HostCheck::matrix ? "a slow GPU" : "slow GPU memory",
                                    reading.device, quantity(reading.value, norm.unit),
                                    number(norm.median)));
    } else if (check == HostCheck::link || check == HostCheck::loader) {
      phrases.push_back(fmt::format(
          "{} {} (median: {})",
          check == HostCheck::link ? "has a slow all-reduce inside the host:" : "gets only",
          quantity(reading.value, norm.unit), number(norm.median)));
    }
  }
}

std::string broken_run_phrase(const Result& run) {
  constexpr std::size_t kLongestError = 160;
  if (is_complete(run)) return "computed wrong sums in an all-reduce";
  const std::string why = run.error.value_or(fmt::format("its status is {}", name_of(run.status)));
  return fmt::format("did not finish {} ({})", run.collectives ? "its all-reduce test" : "a run",
                     shortened(why, kLongestError));
}

std::string bad_pairs_phrase(const PairVerdict& verdict, const std::string& host) {
  std::size_t count = 0;
  Figure best;
  for (const HostPair& pair : verdict.pairs) {
    if (std::ranges::count(pair.hosts, host) == 0) continue;
    ++count;
    best = std::max(best, pair.bus_gb_per_s);
  }
  if (!best) return fmt::format("failed each of its {} link tests with other hosts", count);
  return fmt::format("has a slow link: its {} pairs reach at most {} (other pairs: {})", count,
                     quantity(best, "GB/s"), number(verdict.usual_gb_per_s));
}

}  // namespace

std::string describe_host_faults(const FleetVerdict& verdict, const HostVerdict& host) {
  if (host.status == HostStatus::missing) return "has no result";
  if (host.status != HostStatus::bad) return host.doubt;
  Phrases phrases;
  std::set<std::string> failures;
  for (const Result* run : host.broken_runs) failures.insert(broken_run_phrase(*run));
  if (!failures.empty()) phrases.push_back(*failures.begin());
  add_reading_phrases(phrases, verdict, host);
  if (host.bad_in_pairs) phrases.push_back(bad_pairs_phrase(verdict.pairs, host.name));
  for (const OddPart& part : host.odd_parts) phrases.push_back("has " + part.words);
  return join(phrases, ". It ");
}

std::string fleet_headline(const FleetReport& report) {
  const FleetVerdict& verdict = report.verdict;
  const std::size_t passed = verdict.count(HostStatus::pass);
  const std::string all = counted(verdict.hosts.size(), "host");
  if (passed == verdict.hosts.size()) {
    return report.notes.empty() ? fmt::format("All {} pass.", all)
                                : fmt::format("{} pass, but the input is incomplete.", all);
  }
  Phrases others;
  for (const HostStatus status : {HostStatus::bad, HostStatus::missing, HostStatus::undecided}) {
    const std::size_t count = verdict.count(status);
    if (count == 0) continue;
    others.push_back(fmt::format("{} {} {}", fixed(static_cast<double>(count), 0),
                                 count == 1 ? "is" : "are",
                                 kHostStatusNames[static_cast<std::size_t>(status)]));
  }
  return fmt::format("{} of {} {}. {}.", fixed(static_cast<double>(passed), 0), all,
                     passed == 1 ? "passes" : "pass", listed(others));
}

}  // namespace ddpbench
