#include "analysis/trend/series.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <map>
#include <set>
#include <utility>

#include "analysis/compare/conditions.hpp"
#include "analysis/compare/configuration.hpp"
#include "analysis/fleet/main_rate.hpp"
#include "analysis/fleet/spread.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

struct DescribedRun {
  const Result* result;
  Settings settings;
  /// What series are told apart by: the settings, with the host's name taken out of the label, and
  /// the hardware that the host had at first.
  Settings traits;
};
using DescribedRuns = std::vector<const DescribedRun*>;

Settings settings_over_time(const Result& result) {
  Settings settings = without_paths(configuration_of(result));
  settings["label"] = result.label;
  if (!result.machine.hosts.empty()) settings["host"] = host_names_of(result);
  if (result.case_name) settings["case"] = *result.case_name;
  if (result.summary && result.summary->unit_name() != "images")
    settings["unit"] = result.summary->unit_name();
  if (result.collectives) settings["test"] = std::string("link");
  if (result.loader_study) settings["test"] = std::string("loader");
  return settings;
}

Settings traits_over_time(const Result& result, Settings settings, std::size_t hardware) {
  settings["hardware"] = static_cast<std::int64_t>(hardware);
  if (result.machine.hosts.empty()) return settings;
  const std::string& host = result.machine.hosts.front().name;
  settings["label"] =
      result.label == host ? "" : result.label.substr(0, result.label.find(" on " + host));
  return settings;
}

/// Trying each new value once and going back is still one history.
bool goes_back_and_forth(const DescribedRuns& runs, const std::string& key) {
  std::set<Setting> values;
  std::size_t switches = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Setting value = setting_of(runs[i]->traits, key);
    values.insert(value);
    if (i > 0 && value != setting_of(runs[i - 1]->traits, key)) ++switches;
  }
  return switches > 2 * (values.size() - 1);
}

bool is_about_hosts(const std::string& key) { return key == "host" || key == "hardware"; }

/// How each run relates to the run of the same case before it.
struct HostSwitches {
  std::size_t count = 0;
  std::size_t in_one_night = 0;
  std::vector<double> changes;          ///< Of the rate, as a share, at each switch.
  std::vector<double> changes_on_host;  ///< The same against the host's own run before.
};

HostSwitches host_switches(const DescribedRuns& runs) {
  HostSwitches switches;
  const auto add_change = [](std::vector<double>& changes, const Result& a, const Result& b) {
    const auto before = main_rate_of(a);
    const auto after = main_rate_of(b);
    if (before && after) changes.push_back(std::abs(std::log(after->value / before->value)));
  };
  std::map<Settings, const Result*> latest;
  std::map<Settings, const Result*> latest_on_host;
  for (const DescribedRun* run : runs) {
    const Result& now = *run->result;
    Settings anywhere = run->traits;
    anywhere.erase("host");
    anywhere.erase("hardware");
    const Result* before = std::exchange(latest[anywhere], &now);
    const Result* own = std::exchange(latest_on_host[run->traits], &now);
    if (before == nullptr || before == own) continue;
    ++switches.count;
    const auto from = start_time_of(*before);
    const auto to = start_time_of(now);
    if (!from || !to || *to - *from < kSecondsPerNight) ++switches.in_one_night;
    add_change(switches.changes, *before, now);
    if (own != nullptr) add_change(switches.changes_on_host, *own, now);
  }
  return switches;
}

/// Hosts that take turns and are alike form a pool, as under Slurm, and share one history.
std::optional<std::string> key_to_split_hosts_by(const DescribedRuns& runs) {
  if (!goes_back_and_forth(runs, "host")) return std::nullopt;
  if (goes_back_and_forth(runs, "hardware")) return "hardware";
  const HostSwitches switches = host_switches(runs);
  const bool side_by_side = 4 * switches.in_one_night >= switches.count;
  const bool differ_in_speed =
      !switches.changes.empty() && !switches.changes_on_host.empty() &&
      median_value(switches.changes) >
          std::max(kSmallestChange, 2 * median_value(switches.changes_on_host));
  return side_by_side || differ_in_speed ? std::optional<std::string>("host") : std::nullopt;
}

std::optional<std::string> key_to_split_by(const DescribedRuns& runs) {
  static const Keys other_work = {"workload",
                                  "data",
                                  "image_size",
                                  "sequence_length",
                                  "transformer_layers",
                                  "transformer_width",
                                  "case",
                                  "unit",
                                  "test",
                                  "operation"};
  Keys varied;
  for (const DescribedRun* run : runs) varied.merge(differing_keys(runs[0]->traits, run->traits));
  for (const std::string& key : varied) {
    if (other_work.contains(key)) return key;
  }
  if (auto key = key_to_split_hosts_by(runs)) return key;
  for (const std::string& key : varied) {
    if (!is_about_hosts(key) && goes_back_and_forth(runs, key)) return key;
  }
  return std::nullopt;
}

/// A host that starts after another one with its label has stopped continues that one's history.
std::vector<DescribedRuns> join_successors(std::vector<DescribedRuns> parts) {
  // The runs lie in one array in order of time, so their addresses are in that order too.
  std::ranges::sort(parts, {}, [](const DescribedRuns& part) { return part.front(); });
  std::vector<DescribedRuns> joined;
  for (const DescribedRuns& part : parts) {
    const auto earlier = std::ranges::find_if(joined, [&](const DescribedRuns& runs) {
      return runs.back() < part.front() &&
             runs.back()->traits.at("label") == part.front()->traits.at("label");
    });
    DescribedRuns& runs = earlier == joined.end() ? joined.emplace_back() : *earlier;
    runs.insert(runs.end(), part.begin(), part.end());
  }
  return joined;
}

/// With `by_host`, only its hosts may set a series apart from another.
void add_series(const DescribedRuns& runs, bool by_host, std::vector<RunSeries>& all) {
  if (const auto key = key_to_split_by(runs)) {
    std::map<Setting, DescribedRuns> by_value;
    for (const DescribedRun* run : runs) by_value[setting_of(run->traits, *key)].push_back(run);
    std::vector<DescribedRuns> parts;
    parts.reserve(by_value.size());
    for (auto& entry : by_value) parts.push_back(std::move(entry.second));
    if (is_about_hosts(*key)) parts = join_successors(std::move(parts));
    for (const DescribedRuns& part : parts) add_series(part, by_host || is_about_hosts(*key), all);
    return;
  }
  RunSeries& series = all.emplace_back(RunSeries{runs[0]->settings});
  for (const DescribedRun* run : runs) {
    series.runs.push_back(run->result);
    for (const std::string& key : differing_keys(series.identity, run->settings))
      series.identity.erase(key);
  }
  const Result& latest = *series.runs.back();
  if (by_host && !latest.machine.hosts.empty())
    series.identity.try_emplace("host", host_names_of(latest) + " and earlier hosts");
}

}  // namespace

std::optional<std::int64_t> start_time_of(const Result& result) {
  std::tm time{};
  if (!result.started_at ||
      strptime(result.started_at->c_str(), "%Y-%m-%dT%H:%M:%S%z", &time) == nullptr)
    return std::nullopt;
  const std::int64_t offset = time.tm_gmtoff;
  return timegm(&time) - offset;
}

std::string host_names_of(const Result& result) {
  std::vector<std::string> names;
  names.reserve(result.machine.hosts.size());
  for (const HostInfo& host : result.machine.hosts) names.push_back(host.name);
  return join(names, ", ");
}

std::vector<RunSeries> split_into_series(const std::vector<const Result*>& results) {
  std::vector<DescribedRun> described;
  described.reserve(results.size());
  DescribedRuns runs;
  runs.reserve(results.size());
  std::vector<Hardware> kinds;
  std::map<std::string, std::size_t> kind_of_host;
  for (const Result* result : results) {
    const Hardware hardware = hardware_of(*result);
    const auto known = static_cast<std::size_t>(std::ranges::find(kinds, hardware) - kinds.begin());
    if (known == kinds.size()) kinds.push_back(hardware);
    const std::size_t kind = kind_of_host.try_emplace(host_names_of(*result), known).first->second;
    const Settings settings = settings_over_time(*result);
    runs.push_back(&described.emplace_back(
        DescribedRun{result, settings, traits_over_time(*result, settings, kind)}));
  }
  std::vector<RunSeries> all;
  if (!runs.empty()) add_series(runs, /*by_host=*/false, all);
  return all;
}

}  // namespace ddpbench
